#include "symbols/address_space.h"

#include <algorithm>
#include <utility>

namespace sonde::symbols {

AddressSpace::Place AddressSpace::Mapping::place(uint64_t address) const {
  const std::optional<uint64_t> linked_at = file ? file->address_of(offset) : std::nullopt;
  if (!linked_at) return {};
  return {.file = file.get(), .address = *linked_at + address - start};
}

bool AddressSpace::map(uint64_t start, uint64_t end, uint64_t offset, std::shared_ptr<MappedFile> file) {
  if (start >= end) return false;
  if (mappings_.use_count() > 1) mappings_ = std::make_shared<std::vector<Mapping>>(*mappings_);
  const auto first = std::ranges::upper_bound(*mappings_, start, {}, &Mapping::end);
  const auto last = std::ranges::lower_bound(*mappings_, end, {}, &Mapping::start);
  const bool replaces = std::any_of(first, last, [&](const Mapping& old) {
    return old.file != file || old.start - old.offset != start - offset;
  });

  std::vector<Mapping> pieces;
  if (first != last && first->start < start) pieces.emplace_back(*first).end = start;
  // Anonymous memory is not kept, since a just-in-time compiler may map it without end.
  if (file) pieces.push_back({.start = start, .end = end, .offset = offset, .file = std::move(file)});
  if (first != last && std::prev(last)->end > end) {
    Mapping& tail = pieces.emplace_back(*std::prev(last));
    tail.offset += end - tail.start;
    tail.start = end;
  }
  mappings_->insert(mappings_->erase(first, last), pieces.begin(), pieces.end());
  return replaces;
}

AddressSpace::Place AddressSpace::find(uint64_t address) const {
  const auto next = std::ranges::upper_bound(*mappings_, address, {}, &Mapping::end);
  if (next != mappings_->end() && next->start <= address) {
    Place place = next->place(address);
    place.is_mapped = true;
    return place;
  }
  for (const auto neighbour : {next == mappings_->begin() ? mappings_->end() : std::prev(next), next}) {
    const Place place = neighbour == mappings_->end() ? Place{} : neighbour->place(address);
    if (place.file != nullptr && place.file->contains(place.address)) return place;
  }
  return {};
}

MappedFile* AddressSpace::file_at(uint64_t address) const {
  const auto next = std::ranges::upper_bound(*mappings_, address, {}, &Mapping::end);
  return next != mappings_->end() && next->start <= address ? next->file.get() : nullptr;
}

std::vector<MappedFile*> AddressSpace::files() const {
  std::vector<MappedFile*> files;
  for (const Mapping& mapping : *mappings_) files.push_back(mapping.file.get());
  return files;
}

}  // namespace sonde::symbols
