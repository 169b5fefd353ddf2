#include "symbols/file_registry.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>

#include <algorithm>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"
#include "host/binary/elf_file.h"
#include "host/kernel/processes.h"

namespace sonde::symbols {
namespace {

constexpr size_t kMostHandles = 4096;

// Overlayfs may give stat another inode number than it gives mappings. There a file is taken on trust, if it
// is the mapping process itself that shows it.
bool is_on_overlay(const Fd& handle) {
  struct statfs status{};
  return fstatfs(handle.get(), &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

// O_PATH, because the traced process chooses the name: opening a device or a FIFO may act or block.
Fd open_if_mapped(const std::string& path, const host::Region& region, bool is_own_view) {
  Fd handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!handle || fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (status.st_ino == region.inode) return handle;
  const bool is_trusted = is_own_view && is_on_overlay(handle) &&
                          base_name(link_target(path_of_descriptor(handle.get()))) == base_name(region.path);
  return is_trusted ? std::move(handle) : Fd();
}

// Devices are not compared: btrfs and overlayfs give stat another one than they give mappings.
Fd open_region(const host::Region& region, std::span<const pid_t> viewers) {
  for (const pid_t pid : viewers) {
    for (const std::string& path :
         {region.link_in(pid), host::process_directory(pid) + "/root" + region.path}) {
      if (Fd handle = open_if_mapped(path, region, pid == viewers.front())) return handle;
    }
  }
  return open_if_mapped(region.path, region, false);
}

// What tells a file from others with its device and inode numbers, which the subvolumes of btrfs and the
// layers of an overlay repeat. Empty where those numbers are enough.
std::string distinction_of(const Fd& handle, const host::Region& region) {
  struct stat status{};
  if (fstat(handle.get(), &status) != 0) return std::string(region.unmarked_path());
  if (status.st_dev == region.device) return {};
  return fmt::format("{} {}.{} {}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                     region.unmarked_path());
}

size_t handle_budget() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<size_t>(limit.rlim_cur / 4, kMostHandles);
}

}  // namespace

std::shared_ptr<MappedFile> FileRegistry::vdso() {
  if (!vdso_) vdso_ = std::make_shared<MappedFile>(std::string(kVdsoPath), host::copy_vdso());
  return vdso_;
}

std::shared_ptr<MappedFile> FileRegistry::find(const host::Region& region, std::span<const pid_t> viewers) {
  if (region.path == kVdsoPath && region.start > UINT32_MAX) return vdso();
  if (region.inode == 0) return nullptr;

  const auto first = by_inode_.lower_bound({region.device, region.inode, ""});
  const auto namesakes =
      std::ranges::subrange(first, by_inode_.lower_bound({region.device, region.inode + 1, ""}));
  if (!namesakes.empty() && std::get<std::string>(first->first).empty() &&
      !first->second->current_path().empty())
    return first->second;

  std::string path(region.unmarked_path());
  Fd handle = open_region(region, viewers);
  // The process has gone, and its mount namespace too. An earlier one may have shown the file.
  const auto is_it = [&](const auto& each) {
    return each.second->path() == path &&
           (!each.second->has_handle() || !each.second->current_path().empty());
  };
  if (!handle && std::ranges::count_if(namesakes, is_it) == 1)
    return std::ranges::find_if(namesakes, is_it)->second;

  std::shared_ptr<MappedFile>& known =
      by_inode_[{region.device, region.inode, distinction_of(handle, region)}];
  if (known && (handle ? !known->current_path().empty() : !known->has_handle())) return known;
  known = all_.emplace_back(std::make_shared<MappedFile>(std::move(path), std::move(handle)));
  limit_handles();
  return known;
}

// Frees half of the budget at once: first the files that can be opened again, then the oldest.
void FileRegistry::limit_handles() {
  const size_t budget = handle_budget();
  if (all_.size() <= budget) return;
  auto held = static_cast<size_t>(std::ranges::count_if(all_, &MappedFile::has_handle));
  if (held <= budget) return;
  for (const bool takes_any : {false, true}) {
    for (const std::shared_ptr<MappedFile>& file : all_) {
      if (held <= budget / 2) return;
      if (!file->has_handle() || !(takes_any || file->is_at_path())) continue;
      file->release_handle();
      --held;
    }
  }
}

void FileRegistry::drop_unused() {
  std::erase_if(by_inode_, [](const auto& entry) { return entry.second.use_count() <= 2; });
  std::erase_if(all_, [](const auto& file) { return file.use_count() == 1; });
}

void FileRegistry::forget_contents() {
  for (const std::shared_ptr<MappedFile>& file : all_) file->forget_contents();
}

}  // namespace sonde::symbols
