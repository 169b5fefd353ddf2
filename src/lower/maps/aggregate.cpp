#include "lower/maps/aggregate.h"

#include <linux/bpf.h>

#include <bit>

#include "artifact/abi.h"
#include "lower/values/arithmetic.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using artifact::Column;

constexpr uint32_t kExchangeTries = 32;

void add_to(Emitter& e, Address cell, Word amount) { e.atomic(mir::Op::kAtomicAdd, cell, amount); }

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
  return e.add(dropped, e.load(e.indexed(table, e.bit_and(value, UINT8_MAX)), 1));
}

Word log_bucket(Emitter& e, Word magnitude, uint32_t bits) {
  if (bits == 0) return e.add(bit_length(e, magnitude), 1);
  const Word shift = e.subtract(bit_length(e, e.bit_or(magnitude, uint64_t{1} << bits)), bits + 1);
  return e.add(e.add(e.shift_left(shift, bits), e.shift_right(magnitude, e.bit_and(shift, 63))), 1);
}

Word bucket_of(Emitter& e, const Column& column, Word value) {
  if (column.kind == Column::Kind::kLhist) {
    const Word inside = e.add(e.binary(mir::Op::kDivide, e.subtract(value, column.min), column.step), 1);
    const Word not_below =
        e.select(e.less(value, column.max, true), inside, artifact::bucket_count(column) - 1);
    return e.select(e.less(value, column.min, true), 0, not_below);
  }
  const Word sign = e.shift_right(value, 63, true);
  const Word magnitude = e.bit_xor(value, sign);
  if (column.kind == Column::Kind::kHist) {
    return e.bit_and(log_bucket(e, magnitude, column.bits), e.bit_xor(sign, -1));
  }
  const uint32_t half = artifact::hist_bucket_count(artifact::kQuantileBits);
  return e.add(log_bucket(e, magnitude, artifact::kQuantileBits), e.bit_and(sign, half));
}

void raise_to(Emitter& e, Address cell, Word value) {
  const uint32_t routine = e.unit.subroutine("raise", [](Emitter& s) {
    const Address target = Emitter::at(s.argument(0));
    const Word wanted = s.argument(1);
    const Word losses = s.argument(2);
    s.repeat(kExchangeTries, [&](Word, uint32_t) {
      const Word seen = s.load(target);
      s.leave_if(s.binary(mir::Op::kLessEqual, wanted, seen), 0);
      s.leave_if(s.equal(s.compare_exchange(target, seen, wanted), seen), 0);
    });
    add_to(s, Emitter::at(losses), 1);
  });
  e.call(routine,
         {e.pointer_to(cell), value, e.pointer_to(e.loss_counter(Cause::kMapUpdate, "min() or max()"))});
}

Word extreme(Emitter& e, Word value, bool is_min, bool is_signed) {
  return e.bit_xor(value, artifact::extreme_mask(is_min, is_signed));
}

void update_cells(Emitter& e, const Column& column, Address cells, Word input) {
  switch (column.kind) {
    case Column::Kind::kCount:
      add_to(e, cells, 1);
      return;
    case Column::Kind::kSum:
      add_to(e, cells, input);
      e.store(cells + 8, 1);
      return;
    case Column::Kind::kAvg:
    case Column::Kind::kStats:
      add_to(e, cells, input);
      add_to(e, cells + 8, 1);
      return;
    case Column::Kind::kMin:
    case Column::Kind::kMax:
      raise_to(e, cells, extreme(e, input, column.kind == Column::Kind::kMin, column.is_signed));
      e.store(cells + 8, 1);
      return;
    case Column::Kind::kQuantiles:
      raise_to(e, cells + 8, extreme(e, input, true, column.is_signed));
      raise_to(e, cells + 16, extreme(e, input, false, column.is_signed));
      break;
    case Column::Kind::kTseries:
      return;
    default:
      break;
  }
  if (column.has_total) add_to(e, cells, input);
  if (column.first_page != 0) return;
  const Word bucket = e.at_most(bucket_of(e, column, input), artifact::bucket_count(column) - 1);
  add_to(e, e.indexed(cells + (int64_t{8} * artifact::scalar_cell_count(column)), e.shift_left(bucket, 3)),
         1);
}

void update_page(Emitter& e, Rows& rows, Rows::Key key, const Column& column, Word input) {
  const Word bucket = bucket_of(e, column, input);
  rows.set_page(key, e.add(e.shift_right(bucket, std::countr_zero(abi::kBucketsPerPage)), column.first_page));
  const Word page = rows.find_or_add(key);
  e.when(page, [&] {
    const Word cell = e.bit_and(e.opaque(bucket), abi::kBucketsPerPage - 1);
    add_to(e, e.indexed(Emitter::at(page), e.shift_left(cell, 3)), 1);
  });
}

void update_interval(Emitter& e, Rows& rows, Rows::Key key, const Column& column, Word input) {
  const Word now = e.helper(BPF_FUNC_ktime_get_boot_ns);
  const Word interval = e.binary(mir::Op::kDivide, now, column.step);
  rows.set_page(key, e.add(e.binary(mir::Op::kRemainder, interval, column.intervals), column.first_page));
  const Word page = rows.find_or_add(key);
  e.when(page, [&] {
    const Address cells = Emitter::at(page);
    e.when(e.not_equal(e.load(cells), interval), [&] {
      e.zero(cells + 8, 16);
      e.store(cells, interval);
    });
    if (column.combine == Column::Combine::kLast) {
      e.store(cells + 8, input);
    } else if (column.combine == Column::Combine::kMin || column.combine == Column::Combine::kMax) {
      raise_to(e, cells + 8, extreme(e, input, column.combine == Column::Combine::kMin, column.is_signed));
    } else {
      add_to(e, cells + 8, input);
    }
    add_to(e, cells + 16, 1);
    e.store(cells + 24, now);
  });
}

Type column_type(types::TypeTable& table, const Column& column) {
  const Type number = table.integer(8, column.is_signed);
  if (column.kind == Column::Kind::kStats) {
    return table.record({"count", "average", "total"}, {table.integer(8, false), number, number});
  }
  return column.kind <= Column::Kind::kMax ? number : nullptr;
}

Value read_column(Emitter& e, const Column& column, Address cells) {
  const Type type = e.types.integer(8, column.is_signed);
  const Word first = e.load(cells);
  if (column.kind == Column::Kind::kCount || column.kind == Column::Kind::kSum)
    return scalar_value(type, first);
  const Word count = e.load(cells + 8);
  const Word result = e.choose(
      count,
      [&] {
        if (column.kind == Column::Kind::kAvg || column.kind == Column::Kind::kStats) {
          return divide(e, first, count, column.is_signed);
        }
        return extreme(e, first, column.kind == Column::Kind::kMin, column.is_signed);
      },
      [] { return Word(0); });
  if (column.kind != Column::Kind::kStats) return scalar_value(type, result);
  return make_record(e, {"count", "average", "total"},
                     {e.unsigned_value(count), scalar_value(type, result), scalar_value(type, first)});
}

}  // namespace

void update_row(Emitter& e, Rows& rows, Rows::Key key, const std::vector<Word>& inputs) {
  const std::vector<Column>& columns = rows.plan().columns;
  const Word row = rows.find_or_add(key);
  e.when(row, [&] {
    for (size_t i = 0; i < columns.size(); ++i) {
      update_cells(e, columns[i], Emitter::at(row, int64_t{8} * columns[i].first_cell), inputs[i]);
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].kind == Column::Kind::kTseries) {
        update_interval(e, rows, key, columns[i], inputs[i]);
      } else if (columns[i].first_page != 0) {
        update_page(e, rows, key, columns[i], inputs[i]);
      }
    }
  });
}

void update_direct(Emitter& e, Rows& rows, Word input) {
  const Word row = rows.direct_cells(e.cpu());
  e.when(row, [&] {
    update_cells(e, rows.plan().columns[0], Emitter::at(row, int64_t{8} * rows.plan().direct_cell), input);
  });
}

Type aggregate_type(types::TypeTable& table, const std::vector<Column>& columns) {
  std::vector<std::string> names;
  std::vector<Type> elements;
  for (const Column& column : columns) {
    names.push_back(column.name);
    elements.push_back(column_type(table, column));
    if (elements.back() == nullptr) return nullptr;
  }
  return names[0].empty() ? elements[0] : table.record(names, elements);
}

Value read_row(Emitter& e, const MapPlan& plan, Address row) {
  std::vector<std::string> names;
  std::vector<Value> values;
  for (const Column& column : plan.columns) {
    names.push_back(column.name);
    values.push_back(read_column(e, column, row + (int64_t{8} * column.first_cell)));
  }
  return names[0].empty() ? values[0] : make_record(e, names, std::move(values));
}

Value read_direct(Emitter& e, Rows& rows) {
  const Address total = e.word_slot("total", 0);
  e.loop(e.late({.kind = artifact::Constant::Kind::kCpuCount}), [&](Word cpu) {
    const Word row = rows.direct_cells(cpu);
    e.when(row, [&] {
      e.store(total, e.add(e.load(total), e.load(Emitter::at(row, int64_t{8} * rows.plan().direct_cell))));
    });
  });
  const Column& column = rows.plan().columns[0];
  const Value number = scalar_value(e.types.integer(8, column.is_signed), e.load(total));
  return column.name.empty() ? number : make_record(e, {column.name}, {number});
}

}  // namespace sonde::lower
