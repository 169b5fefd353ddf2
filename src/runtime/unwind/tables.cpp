#include "runtime/unwind/tables.h"

#include <algorithm>
#include <span>

#include "base/bytes.h"
#include "runtime/collect/map_batches.h"

namespace sonde::runtime {
namespace {

using abi::UnwindNode;
using abi::UnwindRule;

constexpr size_t kRowsInNode = std::tuple_size_v<UnwindNode>;
// So that a few large files cannot push each other out for ever.
constexpr size_t kMostRowsOfFile = abi::kMostUnwindNodes / 2 * kRowsInNode;

UnwindNode node_of(std::span<const uint64_t> rows) {
  UnwindNode node;
  node.fill(UINT64_MAX);
  std::ranges::copy(rows, node.begin());
  return node;
}

// By their numbers. The interpreter's is left as zeros.
std::vector<UnwindNode> tree_of(std::vector<uint64_t> rows) {
  std::vector<UnwindNode> nodes(abi::kInterpreterNode + 1);
  while (rows.size() > kRowsInNode) {
    std::vector<uint64_t> above;
    for (size_t first = 0; first < rows.size(); first += kRowsInNode) {
      above.push_back((rows[first] & ~uint64_t{UINT32_MAX}) |
                      UnwindRule::of(UnwindRule::kNode, static_cast<uint32_t>(nodes.size())));
      nodes.push_back(node_of(std::span(rows).subspan(first, std::min(kRowsInNode, rows.size() - first))));
    }
    rows = std::move(above);
  }
  nodes[abi::kRootNode] = node_of(rows);
  return nodes;
}

}  // namespace

Result<std::shared_ptr<UnwindTables>> UnwindTables::open(const Object& object,
                                                         std::vector<std::string> debuginfo_directories) {
  const Object::Map cache = object.map(abi::kUnwindCache);
  if (cache.fd < 0) return nullptr;
  if (cache.value_size != sizeof(abi::UnwindCache))
    return failure("the compiled object's {} has the wrong size", abi::kUnwindCache);
  auto tables = std::make_shared<UnwindTables>();
  tables->map_ = object.map(abi::kUnwindTables);
  tables->cache_ = TRY(Mapping::of(cache.fd, cache.value_size));
  tables->cache().page_size = arch::page_size();
  tables->debuginfo_directories_ = std::move(debuginfo_directories);
  return tables;
}

void UnwindTables::load(symbols::MappedFile& file, pid_t viewer) {
  const std::optional<uint64_t> key = file.key();
  if (!key || keys_.contains(*key)) return;
  std::vector<uint64_t> rows = file.unwind_table({debuginfo_directories_, viewer});
  if (rows.size() > kMostRowsOfFile) {
    rows.resize(kMostRowsOfFile);
    rows.back() = (rows.back() & ~uint64_t{UINT32_MAX}) | UnwindRule::of(UnwindRule::kCopy);
  }
  const std::vector<UnwindNode> nodes = tree_of(std::move(rows));
  const symbols::PythonInterpreter* const python = file.python();
  if (python != nullptr && !python->layout) unknown_pythons_.insert(python->version);

  while (nodes_ + nodes.size() > abi::kMostUnwindNodes) drop_oldest();
  // The root goes in last, so that programs see all of a table or none. Without one, copies go on serving.
  for (size_t number = nodes.size(); number-- > 0;) {
    const bool is_interpreter = number == abi::kInterpreterNode;
    if (is_interpreter && (python == nullptr || !python->layout)) continue;
    if (!add_row(map_, bytes_of(*key + number),
                 is_interpreter ? bytes_of(*python->layout) : bytes_of(nodes[number])))
      break;
  }
  keys_.insert(*key);
  loaded_.push_back({.key = *key, .nodes = static_cast<uint32_t>(nodes.size())});
  nodes_ += nodes.size();
}

void UnwindTables::drop_oldest() {
  const Loaded oldest = loaded_.front();
  loaded_.pop_front();
  std::string keys;
  for (uint32_t number = 0; number < oldest.nodes; ++number) keys += bytes_of(oldest.key + number);
  std::ignore = delete_rows(map_, keys);
  keys_.erase(oldest.key);
  nodes_ -= oldest.nodes;
}

void UnwindTables::forget_sent_code() {
  for (uint64_t& id : cache().sent_code) shared(id).store(0, std::memory_order_relaxed);
}

}  // namespace sonde::runtime
