#include "artifact/map.h"

namespace sonde::artifact {

uint32_t bucket_count(const Column& column) {
  switch (column.kind) {
    case Column::Kind::kHist:
      return hist_bucket_count(column.bits);
    case Column::Kind::kQuantiles:
      return 2 * hist_bucket_count(kQuantileBits);
    case Column::Kind::kLhist: {
      const uint64_t range = static_cast<uint64_t>(column.max) - static_cast<uint64_t>(column.min);
      return static_cast<uint32_t>(((range - 1) / static_cast<uint64_t>(column.step)) + 3);
    }
    default:
      return 0;
  }
}

uint32_t scalar_cell_count(const Column& column) {
  switch (column.kind) {
    case Column::Kind::kTseries:
      return 0;
    case Column::Kind::kCount:
    case Column::Kind::kHist:
    case Column::Kind::kLhist:
      return 1;
    case Column::Kind::kQuantiles:
      return 3;
    default:
      return 2;
  }
}

uint32_t cell_count(const Column& column) {
  return scalar_cell_count(column) + (column.first_page == 0 ? bucket_count(column) : 0);
}

}  // namespace sonde::artifact
