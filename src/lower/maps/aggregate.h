#pragma once

#include <vector>

#include "lower/maps/rows.h"

// The cells of aggregations. Every update is atomic, since even one CPU's row is shared with the
// probes that interrupt or preempt this one.
namespace sonde::lower {

// `inputs` has one word for each column.
void update_row(Emitter& e, Rows& rows, Rows::Key key, const std::vector<Word>& inputs);
void update_direct(Emitter& e, Rows& rows, Word input);

// What reading the map gives, or null where a column is no number.
Type aggregate_type(types::TypeTable& table, const std::vector<artifact::Column>& columns);
Value read_row(Emitter& e, const MapPlan& plan, Address row);
Value read_direct(Emitter& e, Rows& rows);

}  // namespace sonde::lower
