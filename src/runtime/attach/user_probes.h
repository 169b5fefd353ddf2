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

#include "base/diagnostics.h"
#include "base/options.h"
#include "runtime/attach/anchor.h"
#include "runtime/attach/attacher.h"
#include "runtime/attach/mover.h"
#include "runtime/attach/probed_files.h"

namespace sonde::runtime {

// The probes in programs and libraries. Each stays with the file that it was resolved in. When another file
// takes that one's place, it is matched anew and probed as well.
//
// Two threads see to that, so that it waits neither for the event loop nor for the output. The watcher only
// looks, which is quick. The follower reads the new files and attaches to them. In the same way they keep the
// probes in a process whose main thread exits: see Anchor.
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

  // See Mover::describe().
  std::string describe_move(const artifact::Site& site);
  // The warnings since the last call.
  std::vector<std::pair<Tag, Error>> take_warnings();

 private:
  using SitesByProgram = std::map<uint32_t, std::vector<artifact::Site>>;

  using Batch = std::pair<ProbedFiles::File, const artifact::Artifact*>;

  // One for the file, and one for each library that the sites have waypoints in.
  std::vector<Batch> add_batches(const ProbedFiles::File& file, SitesByProgram sites);
  const artifact::Artifact& add_batch(ProbedFile& file, SitesByProgram sites) const;
  std::vector<Attacher::Failure> attach_batch(ProbedFile& file, const artifact::Artifact& batch,
                                              uint32_t program, host::Host& host, Progress& progress);
  std::vector<Attacher::Failure> attach_stand_in(ProbedFile& file, const artifact::Artifact& batch,
                                                 uint32_t program, host::Host& host);
  bool look_at_anchor();
  void follow_anchor();
  void watch();
  void follow_when_woken();
  void follow_changes();
  void follow(const ProbedFiles::Change& change);
  Result<std::string> probe_new_file(const ProbedFiles::Change& change);
  void release_unused_files();
  void warn(Error warning, Tag tag = "binary-replaced"_tag);
  void stop_threads();

  const artifact::Artifact& artifact_;
  const Options& options_;
  const Object& object_;
  pid_t process_;  // that the probes are confined to, or 0
  bool has_multi_links_;
  host::Host& host_;  // not for the threads
  std::vector<std::string> debuginfo_directories_;
  ProbedFiles files_;
  std::map<uint32_t, std::vector<Attacher::Failure>> unopened_;  // by program

  // Held while a file is followed and while a program is attached. It guards these, and the batches.
  std::mutex work_mutex_;
  Confinement confinement_;
  Fd stand_in_;  // see Attacher::attach_stand_in(); valid once it is needed
  bool has_told_of_anchor_ = false;
  Mover mover_{artifact_.config, options_, object_};
  std::optional<artifact::Artifact> known_;  // the compiled sites, and those that have been added since
  std::vector<uint32_t> attached_;           // the programs, in their order

  Anchor anchor_;                      // the watcher's, once that runs
  std::atomic<pid_t> new_anchor_ = 0;  // from the watcher to the follower

  std::mutex warnings_mutex_;
  std::vector<std::pair<Tag, Error>> warnings_;

  std::atomic<bool> is_stopping_ = false;
  Fd stop_event_;
  std::counting_semaphore<> wakeups_{0};
  std::jthread follower_;
  std::jthread watcher_;
};

}  // namespace sonde::runtime
