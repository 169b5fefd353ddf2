#include "symbols/file_registry.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

#include "host/binary/elf_file.h"
#include "host/kernel/processes.h"

namespace sonde::symbols {
namespace {

constexpr size_t kMostHandles = 4096;

// O_PATH, because the traced process chooses the name: opening a device or a FIFO may act or block.
Fd open_if_inode(const std::string& path, uint64_t inode) {
  Fd handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  const bool matches =
      handle && fstat(handle.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == inode;
  return matches ? std::move(handle) : Fd();
}

// Devices are not compared: btrfs and overlayfs give stat another one than they give mappings.
Fd open_region(const host::Region& region, std::span<const pid_t> viewers) {
  for (const pid_t pid : viewers) {
    for (const std::string& path :
         {region.link_in(pid), host::process_directory(pid) + "/root" + region.path}) {
      if (Fd handle = open_if_inode(path, region.inode)) return handle;
    }
  }
  return open_if_inode(region.path, region.inode);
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

  std::shared_ptr<MappedFile>& known = by_inode_[{region.device, region.inode}];
  if (known && !known->current_path().empty()) return known;

  std::string path(region.unmarked_path());
  Fd handle = open_region(region, viewers);
  if (!handle && known && !known->has_handle() && known->path() == path) return known;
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
