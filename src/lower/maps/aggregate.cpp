#include "lower/maps/aggregate.h"

#include <linux/bpf.h>

#include <bit>

#include "artifact/abi.h"
#include "lower/context/safety.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using artifact::Column;

constexpr uint32_t kExchangeTries = 32;

// Without branches, for a value below 2^63: the verifier would walk each of the 64 ways.
Word bit_length(Emitter& e, Word value) {
  if (value.is_constant()) return std::bit_width(value.value());
  Word dropped = 0;
  for (uint32_t step = 32; step >= 8; step /= 2) {
    const Word is_above = e.shift_right(e.subtract((uint64_t{1} << step) - 1, value), 63, true);
    const Word shift = e.bit_and(is_above, step);
    value = e.shift_right(value, shift);
    dropped = e.bit_or(dropped, shift);
  }
  std::string lengths;
  for (uint32_t byte = 0; byte <= UINT8_MAX; ++byte) lengths += static_cast<char>(std::bit_width(byte));
  const Address table = e.unit.read_only("__bt__bit_lengths", lengths);
  // The optimiser knows that a remainder is small and would drop the mask, but the verifier does not know.
  return e.add(dropped, e.load(e.indexed(table, e.bit_and(e.opaque(value), UINT8_MAX)), 1));
}

// Of an Address or of Cells.
auto cells_at(auto row, uint32_t first_cell) { return row + (int64_t{sizeof(uint64_t)} * first_cell); }

// Whether this program is the only one that updates the map on its CPU, and only in one run at a time.
bool updates_alone(Emitter& e, const Rows& rows) {
  if (e.runs_once()) return false;
  MapInfo& map = e.unit.inference.maps().at(rows.map().name);
  if (!map.first_updater) map.first_updater = e.program_index();
  if (map.first_updater != e.program_index()) e.unit.inference.learn(map.has_several_updaters);
  return !map.has_several_updaters && never_overlaps_itself(e);
}

void count_in_bucket(Emitter& e, Cells buckets, Word index) {
  buckets.address = e.indexed(buckets.address, e.shift_left(index, std::countr_zero(sizeof(uint64_t))));
  add_to_cell(e, buckets, 1);
}

void update_cells(Emitter& e, const Aggregator& aggregator, const Column& column, Cells cells, Word input) {
  if (aggregator.update != nullptr) aggregator.update(e, column, cells, input);
  if (aggregator.bucket_of == nullptr || column.first_page != 0) return;
  const Word bucket = e.at_most(aggregator.bucket_of(e, column, input), artifact::bucket_count(column) - 1);
  count_in_bucket(e, cells_at(cells, artifact::scalar_cell_count(column)), bucket);
}

void update_pages(Emitter& e, const Aggregator& aggregator, const Column& column,
                  const Aggregator::PageFinder& find_page, Word input) {
  if (aggregator.update_pages != nullptr) {
    aggregator.update_pages(e, column, find_page, input);
    return;
  }
  const Word bucket = aggregator.bucket_of(e, column, input);
  const Word page = find_page(e.shift_right(bucket, std::countr_zero(abi::kBucketsPerPage)));
  e.when(page, [&] {
    count_in_bucket(e, {Emitter::at(page)}, e.bit_and(e.opaque(bucket), abi::kBucketsPerPage - 1));
  });
}

}  // namespace

void update_row(Emitter& e, Rows& rows, Rows::Key key, const std::vector<Word>& inputs) {
  const std::vector<Column>& columns = rows.plan().columns;
  const std::vector<const Aggregator*>& aggregators = rows.map().aggregators;
  const bool is_alone = updates_alone(e, rows);
  const Word row = rows.find_or_add(key);
  e.when(row, [&] {
    const Cells cells{.address = Emitter::at(row), .is_shared = is_alone ? rows.is_for_all_cpus(key) : 1};
    for (size_t i = 0; i < columns.size(); ++i)
      update_cells(e, *aggregators[i], columns[i], cells_at(cells, columns[i].first_cell), inputs[i]);
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto find_page = [&](Word number) {
        rows.set_page(key, e.add(number, columns[i].first_page));
        return rows.find_or_add(key);
      };
      if (columns[i].first_page != 0) update_pages(e, *aggregators[i], columns[i], find_page, inputs[i]);
    }
  });
}

void update_direct(Emitter& e, Rows& rows, Word input) {
  // The runtime clears such a map by taking what is in its cells.
  const bool is_alone = updates_alone(e, rows) && !e.unit.settings.options.runtime_may_clear_maps();
  const Word row = rows.direct_cells(e.cpu());
  e.when(row, [&] {
    const Cells cells{.address = Emitter::at(row), .is_shared = is_alone ? 0 : 1};
    update_cells(e, *rows.map().aggregators[0], rows.plan().columns[0],
                 cells_at(cells, rows.plan().direct_cell), input);
  });
}

Type aggregate_type(types::TypeTable& table, const MapInfo& map) {
  std::vector<std::string> names;
  std::vector<Type> elements;
  for (size_t i = 0; i < map.columns.size(); ++i) {
    const Column& column = map.columns[i];
    const Aggregator& aggregator = *map.aggregators[i];
    if (aggregator.read == nullptr) return nullptr;
    names.push_back(column.name);
    elements.push_back(aggregator.type != nullptr ? aggregator.type(table, column)
                                                  : table.integer(8, column.is_signed));
  }
  return names[0].empty() ? elements[0] : table.record(names, elements);
}

Value read_row(Emitter& e, const Rows& rows, Address row) {
  std::vector<std::string> names;
  std::vector<Value> values;
  for (size_t i = 0; i < rows.plan().columns.size(); ++i) {
    const Column& column = rows.plan().columns[i];
    const Aggregator& aggregator = *rows.map().aggregators[i];
    if (aggregator.read == nullptr) return e.unknown();
    names.push_back(column.name);
    values.push_back(aggregator.read(e, column, cells_at(row, column.first_cell)));
  }
  return names[0].empty() ? values[0] : make_record(e, names, std::move(values));
}

// The direct aggregations that a probe can read have their value in their first cell.
Value read_direct(Emitter& e, Rows& rows) {
  const Address total = e.word_slot("total", 0);
  e.loop(e.late({.kind = artifact::Constant::Kind::kCpuCount}), [&](Word cpu) {
    const Word row = rows.direct_cells(cpu);
    e.when(row, [&] {
      e.store(total, e.add(e.load(total), e.load(cells_at(Emitter::at(row), rows.plan().direct_cell))));
    });
  });
  const Column& column = rows.plan().columns[0];
  const Value number = scalar_value(e.types.integer(8, column.is_signed), e.load(total));
  return column.name.empty() ? number : make_record(e, {column.name}, {number});
}

void add_to_cell(Emitter& e, Cells cell, Word amount) {
  e.when(
      cell.is_shared, [&] { e.atomic(mir::Op::kAtomicAdd, cell.address, amount); },
      [&] { e.store(cell.address, e.add(e.load(cell.address), amount)); });
}

void raise_cell(Emitter& e, Address cell, Word value) {
  const uint32_t routine = e.unit.subroutine("raise", [](Emitter& s) {
    const Address target = Emitter::at(s.argument(0));
    const Word wanted = s.argument(1);
    const Word losses = s.argument(2);
    s.repeat(kExchangeTries, [&](Word, uint32_t) {
      const Word seen = s.load(target);
      s.leave_if(s.binary(mir::Op::kLessEqual, wanted, seen), 0);
      s.leave_if(s.equal(s.compare_exchange(target, seen, wanted), seen), 0);
    });
    add_to_cell(s, {Emitter::at(losses)}, 1);
  });
  e.call(routine,
         {e.pointer_to(cell), value, e.pointer_to(e.loss_counter(Cause::kMapUpdate, "min() or max()"))});
}

Word log_bucket(Emitter& e, Word magnitude, uint32_t bits) {
  if (bits == 0) return e.add(bit_length(e, magnitude), 1);
  const Word shift = e.subtract(bit_length(e, e.bit_or(magnitude, uint64_t{1} << bits)), bits + 1);
  return e.add(e.add(e.shift_left(shift, bits), e.shift_right(magnitude, e.bit_and(shift, 63))), 1);
}

}  // namespace sonde::lower
