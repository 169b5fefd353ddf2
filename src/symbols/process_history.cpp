#include "symbols/process_history.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <limits>
#include <vector>

#include <fcntl.h>
#include "base/clock.h"
#include "base/directory.h"
#include "base/text.h"
#include "host/kernel/processes.h"

namespace sonde::symbols {
namespace {

constexpr uint64_t kRefreshPause = kSecond / 10;
constexpr size_t kMostViewers = 4;

bool is_compiled_at_run_time(const host::Region& region) {
  return region.inode == 0 ? !region.path.starts_with("[v") : region.is_deleted();
}

}  // namespace

ProcessHistory::Lives::iterator ProcessHistory::at(pid_t pid, uint64_t time) {
  auto life = lives_.upper_bound({pid, time});
  return life != lives_.begin() && (--life)->first.first == pid ? life : lives_.end();
}

ProcessHistory::Lives::iterator ProcessHistory::followed(pid_t pid, uint64_t time) {
  auto life = at(pid, time);
  if (life == lives_.end()) {
    life = lives_.try_emplace({pid, 0}).first;
    read_maps(life);
  }
  return life;
}

void ProcessHistory::adopt(pid_t pid) { followed(pid, 0); }

void ProcessHistory::apply(const Report& report) {
  const auto current = at(report.pid, report.time);
  switch (report.kind) {
    case Report::Kind::kFork:
      begin(report, {.space = followed(report.parent, report.time)->second.space, .parent = report.parent});
      break;
    case Report::Kind::kExec:
      begin(report, {.parent = current == lives_.end() ? 0 : current->second.parent});
      break;
    case Report::Kind::kMap:
      map(followed(report.pid, report.time), report.region);
      break;
    case Report::Kind::kExit:
      // It may have changed its user since. A zombie still tells.
      if (current != lives_.end() && !current->second.users.empty()) note_users(current);
      end(current);
      break;
  }
}

void ProcessHistory::begin(const Report& report, Life life) {
  end(at(report.pid, report.time));
  lives_.insert_or_assign({report.pid, report.time}, std::move(life));
}

void ProcessHistory::end(Lives::iterator life) {
  if (life == lives_.end() || std::exchange(life->second.has_ended, true)) return;
  life->second.wanted_in = std::max(life->second.wanted_in, sweeps_);
  ended_.push_back(life->first);
}

void ProcessHistory::map(Lives::iterator life, const host::Region& region) {
  std::vector<pid_t> viewers{life->first.first};
  for (auto elder = life;
       elder != lives_.end() && elder->second.parent != 0 && viewers.size() < kMostViewers;) {
    viewers.push_back(elder->second.parent);
    elder = at(elder->second.parent, elder->first.second);
  }
  // Code without a file comes from a just-in-time compiler, whose user must be known after it has gone.
  if (is_compiled_at_run_time(region) && life->second.users.empty()) note_users(life);
  const std::shared_ptr<MappedFile> file = files_.find(region, viewers);
  note_jit_files(life, region, file.get());
  const bool replaces = life->second.space.map(region.start, region.end, region.offset, file);
  if (listener_) listener_({life->first.first, life->second.space, file.get(), replaces});
}

// A compiler maps its jitdump file only to make it known.
void ProcessHistory::note_jit_files(Lives::iterator life, const host::Region& region,
                                    const MappedFile* file) {
  const std::string_view name = base_name(region.unmarked_path());
  const bool is_java = name == "libjvm.so";
  const bool is_node = name == "node" || name == "nodejs" || name.starts_with("libnode.so");
  const bool is_dump = file != nullptr && wildcard_match("jit-*.dump", name);
  if (!is_java && !is_node && !is_dump && !is_compiled_at_run_time(region)) return;
  std::shared_ptr<JitFiles>& jit = life->second.jit;
  if (!jit) {
    const pid_t pid = life->first.first;
    jit = std::make_shared<JitFiles>(JitFiles{.own_pid = host::innermost_pid(pid)});
    if (const std::string root = host::root_of(pid); !root.empty())
      jit->own_tmp = Fd(open((root + "/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  if (is_java || is_node) jit->language = is_java ? host::Language::kJava : host::Language::kJavaScript;
  if (is_dump && !jit->dump) jit->dump = file->open_as_it_grows();
}

void ProcessHistory::note_users(Lives::iterator life) {
  std::vector<uid_t>& known = life->second.users;
  for (const uid_t user : host::users_of(life->first.first)) {
    if (std::ranges::count(known, user) == 0) known.push_back(user);
  }
}

std::vector<uid_t> ProcessHistory::users(const abi::Image& image) {
  auto life = life_of(image);
  for (size_t elders = 0; life != lives_.end() && elders < kMostViewers; ++elders) {
    // The id of a process that has ended may be another's by now.
    if (!life->second.has_ended || (life->second.users.empty() && may_still_run(life))) note_users(life);
    if (!life->second.users.empty()) return life->second.users;
    life = at(life->second.parent, life->first.second);
  }
  return {};
}

void ProcessHistory::read_maps(Lives::iterator life) {
  life->second.next_refresh = now() + kRefreshPause;
  for (const host::Region& region : host::executable_regions(life->first.first)) map(life, region);
}

ProcessHistory::Lives::iterator ProcessHistory::life_of(const abi::Image& image) {
  const auto pid = static_cast<pid_t>(image.pid);
  auto life = at(pid, image.time);
  if (life != lives_.end() && (life->second.is_followed || life->first.second == image.time)) return life;

  life = lives_.try_emplace({pid, image.time}, Life{.wanted_in = sweeps_, .is_followed = false}).first;
  ended_.push_back(life->first);
  // If a later address space is known, /proc describes that one.
  life->second.has_ended =
      at(pid, std::numeric_limits<uint64_t>::max()) != life && std::next(life)->second.is_followed;
  if (!life->second.has_ended) read_maps(life);
  return life;
}

const AddressSpace& ProcessHistory::find(const abi::Image& image) { return life_of(image)->second.space; }

bool ProcessHistory::refresh(const abi::Image& image) {
  const auto life = life_of(image);
  const Life& known = life->second;
  if (known.has_ended || (known.is_followed && !has_lost_reports_) || now() < known.next_refresh)
    return false;
  read_maps(life);
  return true;
}

void ProcessHistory::keep(const abi::Image& image) {
  const auto life = at(static_cast<pid_t>(image.pid), image.time);
  if (life != lives_.end()) life->second.wanted_in = sweeps_ + 1;
}

// The kernel reports the exit of the first thread, which the others can outlive.
bool ProcessHistory::may_still_run(Lives::iterator life) {
  const pid_t pid = life->first.first;
  return pid > 0 && at(pid, std::numeric_limits<uint64_t>::max()) == life &&
         (kill(pid, 0) == 0 || errno != ESRCH);
}

void ProcessHistory::sweep() {
  ++sweeps_;
  std::erase_if(ended_, [this](const Key& key) {
    const auto life = lives_.find(key);
    if (life == lives_.end()) return true;
    if (life->second.wanted_in + 2 > sweeps_ || may_still_run(life)) return false;
    lives_.erase(life);
    return true;
  });
}

}  // namespace sonde::symbols
