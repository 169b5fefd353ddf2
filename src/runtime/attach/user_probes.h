#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <semaphore>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/options.h"
#include "runtime/attach/attacher.h"
#include "runtime/attach/probed_files.h"

namespace sonde::runtime {

// The probes in programs and libraries. Each stays with the file that it was resolved in. When another file
// takes that one's place, it is matched anew and probed as well.
//
// Two threads see to that, so that it waits neither for the event loop nor for the output. The watcher only
// calls ProbedFiles::look(), which is quick. The follower reads the new files and attaches to them.
class UserProbes {
 public:
  UserProbes(const artifact::Artifact& artifact, const Options& options, const Object& object,
             Confinement confinement, host::Host& host);
  UserProbes(const UserProbes&) = delete;
  UserProbes& operator=(const UserProbes&) = delete;
  ~UserProbes() { stop_threads(); }

  // Follows the replacements so far, and has the threads follow those to come. Call it before attach().
  void catch_up();
  // Attaches a program in every file, and in each new one until detach().
  std::vector<Attacher::Failure> attach(uint32_t program, Progress& progress);
  // Gives up the links, for the caller to close.
  std::vector<Link> detach();
  // Stops following, and warns of the replacements that there was no time for.
  void finish();

  // The warnings since the last call.
  std::vector<Error> take_warnings();

 private:
  using SitesByProgram = std::map<uint32_t, std::vector<artifact::Site>>;

  using Batch = std::pair<ProbedFiles::File, const artifact::Artifact*>;

  // One for the file, and one for each library that the sites have waypoints in.
  std::vector<Batch> add_batches(const ProbedFiles::File& file, SitesByProgram sites);
  const artifact::Artifact& add_batch(ProbedFile& file, SitesByProgram sites) const;
  std::vector<Attacher::Failure> attach_batch(ProbedFile& file, const artifact::Artifact& batch,
                                              uint32_t program, host::Host& host, Progress& progress);
  void watch();
  void follow_when_woken();
  void follow_changes();
  void follow(const ProbedFiles::Change& change);
  Result<std::string> probe_new_file(const ProbedFiles::Change& change);
  void release_unused_files();
  void warn(Error warning);
  void stop_threads();

  const artifact::Artifact& artifact_;
  const Options& options_;
  const Object& object_;
  Confinement confinement_;
  host::Host& host_;  // not for the threads
  std::vector<std::string> debuginfo_directories_;
  ProbedFiles files_;
  std::map<uint32_t, std::vector<Attacher::Failure>> unopened_;  // by program

  // Held while a file is followed and while a program is attached. It guards these two, and the batches.
  std::mutex work_mutex_;
  std::optional<artifact::Artifact> known_;  // the compiled sites, and those that have been added since
  std::vector<uint32_t> attached_;           // the programs, in their order

  std::mutex warnings_mutex_;
  std::vector<Error> warnings_;

  std::atomic<bool> is_stopping_ = false;
  Fd stop_event_;
  std::counting_semaphore<> wakeups_{0};
  std::jthread follower_;
  std::jthread watcher_;
};

}  // namespace sonde::runtime
