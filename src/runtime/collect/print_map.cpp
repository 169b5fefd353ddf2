#include "runtime/collect/print_map.h"

#include <algorithm>

namespace sonde::runtime {
namespace {

bool has_symbols(const artifact::Layout& layout) {
  return traits(layout.kind).has_code_addresses ||
         std::ranges::any_of(layout.fields, has_symbols, &artifact::Layout::Field::layout);
}

}  // namespace

void print_map(const RunContext& context, const output::Snapshot& rows, uint64_t top, uint64_t divisor) {
  const artifact::Map& map = rows.map();
  const bool may_be_slow =
      !rows.empty() &&
      (has_symbols(map.value) || std::ranges::any_of(map.tables, has_symbols, &artifact::HashTable::key));
  Progress progress("Naming the addresses in " + map.name, 0,
                    may_be_slow && !context.options.quiet && !context.options.top);
  context.names.set_progress(&progress);
  context.sink.map(rows, top, divisor);
  context.names.set_progress(nullptr);
}

void print_requested_map(const RunContext& context, const output::Snapshot& rows, uint64_t top,
                         uint64_t divisor) {
  const artifact::Map& map = rows.map();
  const auto has_buckets = [](const artifact::Column& column) {
    return bucket_count(column) != 0 || storage_of(column).has_intervals;
  };
  if (!rows.empty() || map.has_key || std::ranges::any_of(map.columns, has_buckets))
    return print_map(context, rows, top, divisor);
  output::Snapshot zeros(map);
  zeros.add_zeros();
  print_map(context, zeros, top, divisor);
}

}  // namespace sonde::runtime
