#include "output/data/call_tree.h"

#include <algorithm>

#include "arch/syscalls.h"
#include "artifact/call_tree_abi.h"

namespace sonde::output {
namespace {

using abi::TreeCall;
using Form = artifact::ShownCall::Form;
using Ending = CallTree::Ending;

constexpr int64_t kLastError = 4095;

bool is_in_error_range(int64_t number) { return number < 0 && number >= -kLastError; }

void read_result(CallTree::Call& call, uint64_t word) {
  const artifact::ShownCall& shown = *call.shown;
  call.is_preempted = shown.form == Form::kPreempted && word != 0;
  if (shown.form == Form::kNothing || shown.form == Form::kPreempted) return;
  Wide number =
      widen(extend_bits(word, shown.size * 8, shown.form == Form::kSigned), shown.form == Form::kSigned);
  if (shown.form == Form::kRegister) {
    // An int leaves the upper half of the register zero.
    if (word <= UINT32_MAX && is_in_error_range(static_cast<int32_t>(word)))
      number = static_cast<int32_t>(word);
    if (static_cast<int64_t>(word) == static_cast<int32_t>(word)) number = static_cast<int32_t>(word);
  }
  if (shown.form == Form::kPointer && shown.may_be_error && is_in_error_range(static_cast<int64_t>(word)))
    number = static_cast<int64_t>(word);
  call.result = number;
  call.is_address =
      shown.form == Form::kPointer ? number >= 0 : shown.form == Form::kRegister && number > UINT32_MAX;
  if (shown.may_be_error && number < 0 && -number < arch::error_names().size())
    call.error = arch::error_names()[static_cast<size_t>(-number)];
}

// A function that can end in a jump through a pointer may have returned from code without a probe.
Ending ending_without_return(const TreeCall& call, const artifact::Site& site) {
  const bool is_unwound =
      (call.flags & TreeCall::kUnwound) != 0 && (call.flags & TreeCall::kAtWaypoints) != 0;
  const bool may_jump = std::ranges::count(site.waypoints, artifact::Waypoint::Kind::kComputedJump,
                                           &artifact::Waypoint::kind) != 0;
  return is_unwound && !may_jump ? Ending::kUnwound : Ending::kUnseen;
}

}  // namespace

CallTree::CallTree(const Value& value, const artifact::Artifact& artifact) {
  static const artifact::Site nowhere{.shown = {.name = "?"}};
  const auto head = read_as<abi::CallTree>(value.bytes);
  pid = head.pid;
  tid = head.tid;
  goroutine = head.goroutine;
  comm = c_string_at({head.comm.data(), head.comm.size()});
  is_cut = head.is_cut != 0;

  const size_t end = sizeof(abi::BufferHeader) + value.buffer_size();
  std::vector<uint32_t> shown_as;  // for each of the tree's calls, its index in `calls` or that of its parent
  std::vector<uint64_t> words;     // the results, by index in `calls`
  for (size_t at = sizeof(abi::CallTree); at + sizeof(TreeCall) <= end; at += sizeof(TreeCall)) {
    const auto raw = read_as<TreeCall>(value.bytes, at);
    const size_t above = raw.parent - head.first_index;
    const uint32_t parent = above < shown_as.size() ? shown_as[above] : 0;
    const bool is_hidden = !calls.empty() && (raw.flags & TreeCall::kIsRoot) != 0;
    shown_as.push_back(is_hidden ? parent : static_cast<uint32_t>(calls.size()));
    if (is_hidden) continue;

    const artifact::Site& site = raw.site < artifact.sites.size() ? artifact.sites[raw.site] : nowhere;
    Call call{.shown = &site.shown, .parent = parent, .start = raw.start};
    call.depth = calls.empty() ? 0 : calls[parent].depth + 1;
    uint64_t word = raw.result;
    if ((raw.flags & TreeCall::kReturned) != 0) {
      call.duration = raw.duration;
    } else if (!calls.empty() && (raw.flags & TreeCall::kIsTailCall) != 0 &&
               calls[parent].ending == Ending::kReturned) {
      call.duration = std::max(calls[parent].start + calls[parent].duration, call.start) - call.start;
      word = words[parent];
    } else {
      call.ending = ending_without_return(raw, site);
    }
    if (call.ending == Ending::kReturned) read_result(call, word);
    calls.push_back(call);
    words.push_back(word);
  }

  for (size_t i = calls.size(); i-- > 1;) {
    Call& parent = calls[calls[i].parent];
    const uint64_t reach = std::max(calls[i].start + calls[i].duration, parent.start) - parent.start;
    if (parent.ending != Ending::kReturned) parent.duration = std::max(parent.duration, reach);
  }
  if (is_cut && head.entered >= calls.size()) left_out = head.entered + 1 - calls.size();
}

}  // namespace sonde::output
