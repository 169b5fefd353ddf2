#include "runtime/attach/mover.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <iterator>
#include <ranges>

#include "artifact/abi.h"
#include "host/sites/moves/moves.h"

namespace sonde::runtime {
namespace {

using artifact::Movable;
using Kind = artifact::Waypoint::Kind;

// The probes on one instruction.
struct Crowd {
  struct Member {
    artifact::Move* move = nullptr;
    Movable needs;
  };

  std::vector<Member> members;
  bool is_fixed = false;
  bool has_return_probe = false;  // of the kernel
  // The script can tell when the block of such a probe runs, relative to others.
  bool has_block = false;

  void add(artifact::Move& move, const artifact::Program& program, bool may_move, bool is_return_probe) {
    Movable needs = program.movable.value_or(Movable{});
    // The kernel takes the top of the stack for the return address.
    if (is_return_probe) needs.in_place |= Movable::bit(arch::kStackPointer);
    members.push_back({&move, needs});
    is_fixed |= !may_move || !program.movable;
    has_return_probe |= is_return_probe;
  }

  [[nodiscard]] Movable needs() const {
    Movable all;
    for (const Member& member : members) {
      all.restored |= member.needs.restored;
      all.in_place |= member.needs.in_place;
      all.walks_frames |= member.needs.walks_frames;
    }
    return all;
  }
};

std::map<uint64_t, Crowd> new_crowds_of(ProbedFile& file) {
  std::map<uint64_t, Crowd> crowds;
  for (artifact::Artifact& batch : std::views::drop(file.batches, file.placed_batches)) {
    for (const artifact::Program& program : batch.programs) {
      for (const uint32_t index : program.sites) {
        artifact::Site& site = batch.sites[index];
        if (!program.uses_waypoints) {
          crowds[site.file_offset].add(site.move, program, site.may_move, traits(program.hook).is_return);
          crowds[site.file_offset].has_block = true;
        }
        for (artifact::Waypoint& waypoint : site.waypoints) {
          const bool is_return_probe = waypoint.kind == Kind::kKernelReturn;
          const bool may_move = site.may_move && (is_return_probe || waypoint.kind == Kind::kEntry);
          Crowd& crowd = crowds[waypoint.file_offset];
          crowd.add(waypoint.move, program, may_move, is_return_probe);
          crowd.has_block |= !is_return_probe && !waypoint.is_jump();
        }
      }
    }
  }
  return crowds;
}

}  // namespace

void Mover::place(std::span<const ProbedFiles::File> files, host::Host& host) {
  for (const ProbedFiles::File& file : files) {
    if (!config_.move_uprobes || file->placed_batches == file->batches.size()) continue;
    const host::Binary* const binary = host.binary(file->path).value_or(nullptr);
    if (binary != nullptr && binary->version == file->version) place(*file, *binary, host);
    file->placed_batches = file->batches.size();
  }
}

void Mover::place(ProbedFile& file, const host::Binary& binary, host::Host& host) {
  std::map<uint64_t, Crowd> crowds = new_crowds_of(file);
  std::vector<sites::MoveRequest> requests;
  for (auto own = crowds.begin(); own != crowds.end(); ++own) {
    if (own->second.is_fixed) continue;
    uint64_t room = UINT64_MAX;
    if (const auto next = std::next(own); next != crowds.end()) {
      // An entry can share the jump that follows it, as in a function that begins with one.
      const bool can_join =
          !next->second.has_block && !(own->second.has_return_probe && next->second.has_return_probe);
      room = next->first - own->first - (can_join ? 0 : 1);
    }
    requests.push_back({.file_offset = own->first, .needs = own->second.needs(), .room = room});
  }
  const std::vector<sites::Move> moves = sites::plan_moves(
      {file.path, &binary}, requests, {.options = options_, .config = config_, .host = host});
  for (size_t i = 0; i < moves.size(); ++i) {
    const sites::Move& move = moves[i];
    const uint64_t offset = requests[i].file_offset;
    std::string& note = notes_[{file.version.device, file.version.inode, offset}];
    note = move.why_not.empty() ? "" : fmt::format(", not moved: {}", move.why_not);
    const std::vector<Crowd::Member>& members = crowds[offset].members;
    const auto has_row = [&](const Crowd::Member& member) {
      return row_for(move.skipped, member.needs).has_value();
    };
    if (move.distance == 0) continue;
    if (!std::ranges::all_of(members, has_row)) {
      note = ", not moved: too many other probes have been";
      continue;
    }
    for (const Crowd::Member& member : members) {
      *member.move = {.distance = static_cast<uint8_t>(move.distance),
                      .row = row_for(move.skipped, member.needs).value_or(0)};
    }
    note = fmt::format(", moved by {} to {:#x}", move.distance, offset + move.distance);
  }
}

std::optional<uint16_t> Mover::row_for(const arch::Prologue& skipped, const Movable& needs) {
  std::vector<std::tuple<uint8_t, uint8_t, int32_t>> sources;
  bool has_changed = false;
  for (uint8_t word = 0; word < arch::kRegisterWords; ++word) {
    const std::optional<arch::Prologue::Value> value =
        needs.restores(word) ? skipped.first_value(word) : std::nullopt;
    if (!value) continue;
    sources.emplace_back(word, value->word, value->addend);
    has_changed |= *value != arch::Prologue::Value{.word = word};
  }
  if (!has_changed) return 0;
  if (const auto known = rows_.find(sources); known != rows_.end()) return known->second;
  const auto row = static_cast<uint16_t>(rows_.size() + 1);
  for (const auto& [word, holder, addend] : sources) {
    const uint32_t key = (row * arch::kRegisterWords) + word;
    const abi::MovedRegister source{.offset = holder * uint32_t{sizeof(uint64_t)}, .addend = addend};
    if (bpf_map_update_elem(object_.map(abi::kMoves).fd, &key, &source, BPF_ANY) != 0) return std::nullopt;
  }
  return rows_[sources] = row;
}

std::string Mover::describe(const FileVersion& file, uint64_t file_offset) const {
  const auto found = notes_.find({file.device, file.inode, file_offset});
  return found == notes_.end() ? "" : found->second;
}

}  // namespace sonde::runtime
