#include "runtime/attach/user_probes.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <iterator>
#include <set>
#include <utility>

#include "base/clock.h"
#include "base/helper_thread.h"
#include "host/binary/process_maps.h"
#include "host/kernel/processes.h"
#include "runtime/relocate/sites.h"

namespace sonde::runtime {
namespace {

using artifact::Artifact;
using artifact::Site;
using Looking = ProbedFiles::Looking;

constexpr uint64_t kPollPeriod = 250 * kMillisecond;
// A file of this size is read within a millisecond or two.
constexpr uint64_t kSmallFile = uint64_t{1} << 20;
constexpr uint64_t kLargestCopy = uint64_t{64} << 20;
// With no more deleted files than this, it is not worth reading what every process maps.
constexpr size_t kMostIdleFiles = 4;

// A real-time thread runs as soon as it is woken, so it can be done before the new file has been started.
void set_urgent(bool is_urgent) {
  const sched_param priority{.sched_priority = is_urgent ? 1 : 0};
  thread_local bool was_urgent = false;
  if (std::exchange(was_urgent, is_urgent) != is_urgent)
    sched_setscheduler(0, is_urgent ? SCHED_FIFO : SCHED_OTHER, &priority);
}

// All that the matcher and the attacher need of an artifact, but for the sites.
Artifact outline_of(const Artifact& artifact) {
  Artifact outline{.config = artifact.config,
                   .programs = artifact.programs,
                   .site_row = artifact.site_row,
                   .is_portable = artifact.is_portable};
  for (artifact::Program& program : outline.programs) program.sites = std::vector<uint32_t>();
  return outline;
}

// The same file may come back, as when a symbolic link is turned back to the last release.
void drop_sites_of(const ProbedFile& file, std::map<uint32_t, std::vector<Site>>& by_program) {
  for (auto& [program, sites] : by_program) {
    std::set<uint64_t> taken;
    for (const Artifact& batch : file.batches) {
      for (const uint32_t site : batch.programs[program].sites) taken.insert(batch.sites[site].file_offset);
    }
    std::erase_if(sites, [&](const Site& site) { return taken.contains(site.file_offset); });
  }
  std::erase_if(by_program, [](const auto& each) { return each.second.empty(); });
}

bool is_deleted(const ProbedFiles::File& file) {
  struct stat status{};
  return fstat(file->handle.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

UserProbes::UserProbes(const Artifact& artifact, const Options& options, const Object& object,
                       Confinement confinement, host::Host& host)
    : artifact_(artifact),
      options_(options),
      object_(object),
      process_(confinement.user_probes),
      has_multi_links_(host.has(host::Feature::kUprobeMulti)),
      host_(host),
      debuginfo_directories_(host.debuginfo_directories()),
      confinement_(confinement),
      stop_event_(eventfd(0, EFD_CLOEXEC)) {
  if (process_ != 0) anchor_.hold(process_, process_, !has_multi_links_);
  look_at_anchor();
  std::map<std::string, SitesByProgram> by_path;
  for (uint32_t i = 0; i < artifact.programs.size(); ++i) {
    const artifact::Program& program = artifact.programs[i];
    if (!traits(program.hook).is(artifact::Mechanism::kUprobe) || object.use(i) == Use::kUnused) continue;
    for (const uint32_t site : program.sites)
      by_path[artifact.sites[site].target][i].emplace_back(artifact.sites[site]).stands_for = site;
  }
  for (auto& [path, by_program] : by_path) {
    const FileVersion resolved_in = by_program.begin()->second.front().file;
    files_.watch(path, resolved_in);
    const Result<ProbedFiles::File> file = files_.hold(path);
    if (file) {
      // If it has been replaced already, catch_up() finds that.
      if ((*file)->version == resolved_in) add_batches(*file, std::move(by_program));
      continue;
    }
    for (const auto& [program, sites] : by_program) {
      for (const Site& site : sites)
        unopened_[program].push_back({.site = *site.stands_for, .cause = file.error()});
    }
  }
  mover_.place(files_.all(), host);
}

std::string UserProbes::describe_move(const Site& site) {
  const std::scoped_lock lock(work_mutex_);
  return mover_.describe(site.file, site.file_offset);
}

std::vector<UserProbes::Batch> UserProbes::add_batches(const ProbedFiles::File& file, SitesByProgram sites) {
  std::map<std::string, SitesByProgram> by_library;
  for (auto& [program, places] : sites) {
    for (Site& site : places) {
      std::map<std::string, std::vector<artifact::Waypoint>> by_file;
      for (const artifact::Waypoint& each : std::exchange(site.waypoints, {}))
        by_file[each.library].push_back(each);
      for (auto& [library, waypoints] : by_file) {
        if (!library.empty())
          by_library[library][program].emplace_back(site).waypoints = std::move(waypoints);
      }
      site.waypoints = std::move(by_file[""]);
    }
  }
  std::vector<Batch> batches{{file, &add_batch(*file, std::move(sites))}};
  // A library that has changed since gets no probes, and the calls that return in it are counted as lost.
  for (auto& [path, by_program] : by_library) {
    const FileVersion resolved_in = by_program.begin()->second.front().waypoints.front().library_file;
    if (const Result<ProbedFiles::File> library = files_.hold(path);
        library && (*library)->version == resolved_in)
      batches.emplace_back(*library, &add_batch(**library, std::move(by_program)));
  }
  return batches;
}

const Artifact& UserProbes::add_batch(ProbedFile& file, SitesByProgram sites) const {
  Artifact& batch = file.batches.emplace_back(outline_of(artifact_));
  const std::string path = path_of_descriptor(file.handle.get());
  for (auto& [program, places] : sites) {
    for (Site& site : places) {
      site.target = path;
      batch.programs[program].sites.push_back(static_cast<uint32_t>(batch.sites.size()));
      batch.sites.push_back(std::move(site));
    }
  }
  return batch;
}

std::vector<Attacher::Failure> UserProbes::attach_batch(ProbedFile& file, const Artifact& batch,
                                                        uint32_t program, host::Host& host,
                                                        Progress& progress) {
  if (batch.programs[program].sites.empty() || version_of(batch.sites.front().target) != file.version)
    return {};
  std::vector<Link> links;
  std::vector<Attacher::Failure> failures =
      Attacher(batch, object_, confinement_, host, progress, links).attach(program);
  files_.keep(file, std::move(links));
  if (stand_in_) std::ranges::move(attach_stand_in(file, batch, program, host), std::back_inserter(failures));
  for (Attacher::Failure& failure : failures) failure.site = *batch.sites[failure.site].stands_for;
  return failures;
}

std::vector<Attacher::Failure> UserProbes::attach_stand_in(ProbedFile& file, const Artifact& batch,
                                                           uint32_t program, host::Host& host) {
  if (batch.programs[program].sites.empty() || version_of(batch.sites.front().target) != file.version)
    return {};
  std::vector<Link> links;
  Progress silent("", 0, false);
  std::vector<Attacher::Failure> failures =
      Attacher(batch, object_, {}, host, silent, links).attach_stand_in(program, stand_in_);
  files_.keep(file, std::move(links));
  return failures;
}

// Whether there is work for follow_anchor(). Only the perf events of -c need another thread to hold on to.
bool UserProbes::look_at_anchor() {
  const std::optional<pid_t> thread = anchor_.successor();
  if (!thread) return false;
  if (has_multi_links_ || options_.pid != 0) {
    anchor_.let_go();
  } else {
    anchor_.hold(process_, *thread, true);
  }
  new_anchor_ = *thread;
  return true;
}

// A multi link still tells the process by its id, so it only needs another to place its breakpoints, in every
// process. Perf events are made anew: for -p in every process, since the programs test for it themselves.
void UserProbes::follow_anchor() {
  const pid_t thread = new_anchor_.exchange(0);
  if (thread == 0) return;
  std::vector<Link> stale;
  if (has_multi_links_) {
    stand_in_ = host::load_idle_program(BPF_PROG_TYPE_KPROBE, artifact::kAttachUprobeMulti);
  } else {
    stale = files_.take_links();
    // After an exec the thread has the same id, and the old events may still fire.
    if (thread == confinement_.user_probes) stale.clear();
    confinement_.user_probes = options_.pid != 0 ? 0 : thread;
  }

  const std::unique_ptr<host::Host> host = host::make_system_host();
  Progress silent("", 0, false);
  size_t failures = 0;
  for (const uint32_t program : attached_) {
    for (const ProbedFiles::File& file : files_.all()) {
      for (const Artifact& batch : file->batches) {
        failures += has_multi_links_ ? attach_stand_in(*file, batch, program, *host).size()
                                     : attach_batch(*file, batch, program, *host, silent).size();
      }
    }
  }
  if (std::exchange(has_told_of_anchor_, !attached_.empty()) && failures == 0) return;
  Error warning{.message = "the main thread of the traced process has exited"};
  if (failures != 0) {
    warning.message += ", and some of its user probes could not be attached again";
  } else if (!attached_.empty()) {
    warning.message += has_multi_links_
                           ? ", and calls in a library that it has just loaded may have been missed"
                           : ", and calls may be missed for a moment while its user probes are moved";
  }
  if (has_multi_links_ || options_.pid != 0)
    warning.help =
        "the kernel can no longer keep the breakpoints to it: other processes are slowed by them, but not "
        "counted";
  warn(std::move(warning), "main-thread-exited"_tag);
}

std::vector<Attacher::Failure> UserProbes::attach(uint32_t program, Progress& progress) {
  const std::scoped_lock lock(work_mutex_);
  attached_.push_back(program);
  std::map<uint32_t, Attacher::Failure> by_site;
  for (const Attacher::Failure& failure : unopened_[program]) by_site.emplace(failure.site, failure);
  for (const ProbedFiles::File& file : files_.all()) {
    for (const Artifact& batch : file->batches) {
      for (Attacher::Failure& failure : attach_batch(*file, batch, program, host_, progress)) {
        if (failure.site < artifact_.sites.size()) {
          by_site.emplace(failure.site, std::move(failure));
        } else {
          warn({.message = fmt::format("cannot attach {}: {}", known_->sites[failure.site].name,
                                       failure.cause.message)});
        }
      }
    }
  }
  std::vector<Attacher::Failure> failures;
  failures.reserve(by_site.size());
  for (auto& [site, failure] : by_site) failures.push_back(std::move(failure));
  return failures;
}

std::vector<Link> UserProbes::detach() {
  const std::scoped_lock lock(work_mutex_);
  attached_.clear();
  return files_.take_links();
}

void UserProbes::catch_up() {
  files_.look(Looking::kWithoutPatience);
  follow_changes();
  if (!follower_.joinable()) follower_ = try_thread([this] { follow_when_woken(); });
  if (!watcher_.joinable()) watcher_ = try_thread([this] { watch(); });
}

void UserProbes::watch() {
  set_urgent(true);
  for (uint64_t next_poll = now() + kPollPeriod; !is_stopping_;) {
    std::array<pollfd, 3> sources{{{.fd = files_.descriptor(), .events = POLLIN},
                                   {.fd = stop_event_.get(), .events = POLLIN},
                                   {.fd = anchor_.descriptor()}}};
    poll(sources.data(), sources.size(), kPollPeriod / kMillisecond);
    const bool is_due = now() >= next_poll;
    if (is_due) next_poll = now() + kPollPeriod;
    if (look_at_anchor()) wakeups_.release();
    if (files_.look(is_due ? Looking::kAtAll : Looking::kAtNews)) wakeups_.release();
  }
  // If this has to wait for the kernel, it does so while the results are printed.
  files_.stop_watching();
}

void UserProbes::follow_when_woken() {
  while (!is_stopping_) {
    set_urgent(true);
    wakeups_.acquire();
    follow_changes();
    set_urgent(false);
    if (!is_stopping_) release_unused_files();
  }
}

void UserProbes::follow_changes() {
  const std::scoped_lock lock(work_mutex_);
  if (!is_stopping_) follow_anchor();
  while (!is_stopping_) {
    const std::optional<ProbedFiles::Change> change = files_.take_change();
    if (!change) return;
    follow(*change);
  }
}

void UserProbes::follow(const ProbedFiles::Change& change) {
  const std::string what =
      fmt::format("{} was {}", change.path, change.is_in_place ? "replaced in place" : "replaced");
  const Result<std::string> untraced = probe_new_file(change);
  Error warning;
  if (!untraced) {
    warning.message =
        fmt::format("{}, and calls in the new file may have been missed: {}", what, untraced.error().message);
  } else if (untraced->empty()) {
    warning.message = what + "; the new file is traced from now on, and earlier calls may have been missed";
  } else {
    warning.message =
        fmt::format("{}, and calls may have been missed; the new file is not traced by {}", what, *untraced);
    warning.help = "to trace all of it, compile and run the script again";
  }
  if (change.is_in_place && warning.help.empty() && !attached_.empty())
    warning.help =
        "replace it by renaming, as mv does: a writer has to wait for sonde, and is safe only if sonde could "
        "lease the file";
  warn(std::move(warning));
}

// Gives the list of what is not traced there.
Result<std::string> UserProbes::probe_new_file(const ProbedFiles::Change& change) {
  const ProbedFiles::File file = TRY(files_.hold(change.path));
  // Long work must not keep others from the CPU.
  if (file->version.size > kSmallFile) set_urgent(false);
  if (!known_) {
    known_ = outline_of(artifact_);
    known_->programs = artifact_.programs;
    known_->sites = artifact_.sites;
  }
  // The deploy may not be over, and a mapped file that is truncated would end sonde.
  const bool copies = change.is_in_place || file->version.size <= kLargestCopy;
  // A host keeps what it has read, so it takes a new one.
  const std::unique_ptr<host::Host> host =
      host::make_system_host({.debuginfo_directories = debuginfo_directories_,
                              .reading = copies ? host::Reading::kCopied : host::Reading::kMapped});
  const size_t first_new = known_->sites.size();
  Refit refit = match_in_replacement(*known_, change.path, artifact_.sites.size() + spare_sites(artifact_),
                                     options_, *host);
  const Object::Map rows = object_.map(abi::kSites);
  for (auto site = static_cast<uint32_t>(first_new); rows.fd >= 0 && site < known_->sites.size(); ++site) {
    std::string row = site_row(artifact_.site_row, known_->sites[site]);
    row.resize(rows.value_size);
    if (bpf_map_update_elem(rows.fd, &site, row.data(), BPF_ANY) != 0)
      return system_failure(errno, "cannot tell the programs where they are attached");
  }
  for (const auto& [program, sites] : refit.sites) {
    if (std::ranges::any_of(sites, [&](const Site& site) { return site.file != file->version; }))
      return failure("it changed again while it was read");
  }

  drop_sites_of(*file, refit.sites);
  if (refit.sites.empty()) return refit.untraced;
  const std::vector<Batch> batches = add_batches(file, std::move(refit.sites));
  mover_.place(files_.all(), *host);
  Progress silent("", 0, false);
  for (const uint32_t program : attached_) {
    std::vector<Attacher::Failure> failures;
    for (const auto& [holder, batch] : batches)
      std::ranges::move(attach_batch(*holder, *batch, program, *host, silent), std::back_inserter(failures));
    if (failures.empty()) continue;
    refit.untraced += fmt::format("{}{}{} ({})", refit.untraced.empty() ? "" : ", ",
                                  known_->sites[failures.front().site].name,
                                  failures.size() > 1 ? fmt::format(" and {} more", failures.size() - 1) : "",
                                  failures.front().cause.message);
  }
  return refit.untraced;
}

// A deleted file takes room on its disk for as long as it has probes.
void UserProbes::release_unused_files() {
  std::vector<ProbedFiles::File> unused = files_.all();
  std::erase_if(unused, std::not_fn(is_deleted));
  // It takes a view of every process to know that none runs a file.
  if (unused.size() <= kMostIdleFiles || geteuid() != 0 || host::make_system_host()->pid_namespace() != 0)
    return;
  for (const pid_t pid : host::all_processes()) {
    for (const host::Region& region : host::executable_regions(pid))
      std::erase_if(unused, [&](const ProbedFiles::File& file) {
        // On an overlay, a mapping may have another inode number than its file.
        const std::optional<FileVersion> mapped =
            region.is_deleted() ? version_of(region.link_in(pid)) : std::nullopt;
        return file->version.inode == region.inode || (mapped && mapped->is_of_same_file(file->version));
      });
  }
  files_.release(unused);
}

void UserProbes::stop_threads() {
  if (is_stopping_.exchange(true)) return;
  eventfd_write(stop_event_.get(), 1);
  wakeups_.release();
}

void UserProbes::finish() {
  stop_threads();
  follower_ = {};
  if (new_anchor_ != 0)
    warn(
        {.message = "the main thread of the traced process has exited, and later calls may have been missed"},
        "main-thread-exited"_tag);
  for (const std::string& path : files_.changed_paths())
    warn({.message =
              path + " was replaced as the trace ended, and calls in the new file may have been missed"});
}

void UserProbes::warn(Error warning, Tag tag) {
  const std::scoped_lock lock(warnings_mutex_);
  warnings_.emplace_back(tag, std::move(warning));
}

std::vector<std::pair<Tag, Error>> UserProbes::take_warnings() {
  const std::scoped_lock lock(warnings_mutex_);
  return std::exchange(warnings_, {});
}

}  // namespace sonde::runtime
