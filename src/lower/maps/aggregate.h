#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lower/maps/rows.h"

// Runs the code of each column of a map on its cells.
namespace sonde::lower {

// Cells that are being updated. Even one CPU's row is shared if a probe that interrupts or preempts this one
// may update it too, and the update must then be atomic.
struct Cells {
  Address address;
  Word is_shared = 1;

  Cells operator+(int64_t offset) const { return {.address = address + offset, .is_shared = is_shared}; }
};

// The code of one kind of aggregation. builtins/aggregations.cpp has them all.
struct Aggregator {
  using Column = artifact::Column;
  // Gives a pointer to the column's page with that number, from 0, or null if it cannot be made.
  using PageFinder = std::function<Word(Word number)>;

  Column::Kind kind;
  std::string_view name;
  // Updates the cells that come before its buckets.
  void (*update)(Emitter& e, const Column& column, Cells cells, Word input) = nullptr;
  // The bucket that counts the input.
  Word (*bucket_of)(Emitter& e, const Column& column, Word input) = nullptr;
  bool is_always_signed = false;  // otherwise it is signed if its input is
  // For pages that hold something other than buckets.
  void (*update_pages)(Emitter& e, const Column& column, const PageFinder& page, Word input) = nullptr;
  // What a probe gets by reading it. Null if a probe cannot.
  Value (*read)(Emitter& e, const Column& column, Address cells) = nullptr;
  // The type of that. Null for a 64-bit integer with the column's sign.
  Type (*type)(types::TypeTable& table, const Column& column) = nullptr;
};

// `inputs` has one word for each column.
void update_row(Emitter& e, Rows& rows, Rows::Key key, const std::vector<Word>& inputs);
void update_direct(Emitter& e, Rows& rows, Word input);

// What reading the map gives, or null where a column cannot be read.
Type aggregate_type(types::TypeTable& table, const MapInfo& map);
Value read_row(Emitter& e, const Rows& rows, Address row);
Value read_direct(Emitter& e, Rows& rows);

// For aggregators.
void add_to_cell(Emitter& e, Cells cell, Word amount);
// Makes the cell the greater of itself and `value`, unsigned.
void raise_cell(Emitter& e, Address cell, Word value);
// Of a value below 2^63, in a hist with 2^bits buckets for each power of two.
Word log_bucket(Emitter& e, Word magnitude, uint32_t bits);

}  // namespace sonde::lower
