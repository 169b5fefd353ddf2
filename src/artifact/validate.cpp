#include "artifact/validate.h"

#include <algorithm>
#include <csignal>

#include "artifact/abi.h"
#include "base/format_spec.h"

namespace sonde::artifact {
namespace {

constexpr uint64_t kMaxValueBytes = uint64_t{64} << 20;
constexpr uint64_t kMaxTableBytes = uint64_t{1} << 30;
constexpr uint64_t kPageNumbers = 1 << 16;
constexpr uint64_t kWord = sizeof(uint64_t);

Result<> demand(bool holds, std::string_view what) {
  if (holds) return {};
  return failure("it has an impossible {}", what);
}

bool has_valid_size(const Layout& layout) {
  const uint64_t size = layout.size;
  if (layout.kind == Layout::Kind::kInteger || layout.kind == Layout::Kind::kEnum)
    return size == 1 || size == 2 || size == 4 || size == kWord;
  if (layout.kind == Layout::Kind::kOptional) return layout.fields.size() == 2;
  if (layout.kind == Layout::Kind::kVariant) return !layout.fields.empty();
  if (layout.kind == Layout::Kind::kArray) {
    return layout.fields.size() == 1 && layout.count <= std::max<uint64_t>(size, 1) &&
           uint64_t{layout.count} * layout.fields.front().layout.size <= size;
  }
  return size >= traits(layout.kind).least_size;
}

bool is_valid(const Layout& layout) {
  const auto fits = [&](const Layout::Field& field) {
    const uint64_t bits = uint64_t{field.bit_offset} + field.bit_count;
    const uint64_t size = field.bit_count != 0 ? (bits + 7) / 8 : field.layout.size;
    const bool is_placed =
        layout.kind == Layout::Kind::kArray ? field.offset == 0 : field.offset + size <= layout.size;
    return is_placed && field.bit_count <= 64 && field.bit_offset < 64 && is_valid(field.layout);
  };
  return layout.size <= kMaxValueBytes && has_valid_size(layout) && std::ranges::all_of(layout.fields, fits);
}

bool is_valid(const Column& column, const Map& map) {
  const ColumnStorage& storage = storage_of(column);
  if (storage.has_valid_parameters != nullptr && !storage.has_valid_parameters(column)) return false;
  if (map.tables.empty()) return storage.may_be_direct && column.first_cell == 0 && column.first_page == 0;
  return column.first_page < kPageNumbers &&
         (uint64_t{column.first_cell} + cell_count(column)) * kWord <= map.value_size;
}

Result<> check_map(const Map& map) {
  TRY(demand(map.tables.size() <= 2 && (!map.tables.empty() || map.columns.size() == 1), "map"));
  TRY(demand(map.value_size <= kMaxValueBytes && is_valid(map.value), "map value"));
  TRY(demand(!map.columns.empty() || map.value.size <= map.value_size, "map value"));
  for (const HashTable& table : map.tables) TRY(demand(is_valid(table.key), "map key"));
  for (const Column& column : map.columns) TRY(demand(is_valid(column, map), "aggregation"));
  return {};
}

bool has_arguments_for_format(const Action& action) {
  const Result<std::vector<FormatPiece>> pieces = parse_format(action.format);
  if (!pieces) return false;
  size_t needed = 0;
  for (const FormatPiece& piece : *pieces) {
    if (piece.conversion == FormatPiece::Conversion::kNone) continue;
    needed += 1 + (piece.width_from_argument ? 1 : 0) + (piece.precision_from_argument ? 1 : 0);
  }
  return needed <= action.arguments.fields.size();
}

Result<> check_action(const Action& action, const Artifact& artifact) {
  using Kind = Action::Kind;
  TRY(demand(is_valid(action.arguments) && action.location < artifact.locations.size(), "action"));
  for (const uint32_t location : action.expansions)
    TRY(demand(location < artifact.locations.size(), "action"));
  if (traits(action.kind).has_printf_format) TRY(demand(has_arguments_for_format(action), "format"));
  if (action.kind == Kind::kPrint) TRY(demand(action.arguments.fields.size() == 1, "print()"));
  if (action.kind == Kind::kSystem)
    TRY(demand(artifact.is_unsafe, "system() in a script that is marked safe"));
  if (!traits(action.kind).is_on_map) return {};
  TRY(demand(action.map < artifact.maps.size(), "action on a map"));
  return demand(action.kind != Kind::kMapRow || action.table < artifact.maps[action.map].tables.size(),
                "row of a map");
}

Result<> check_program(const Program& program, const Artifact& artifact) {
  TRY(demand(program.location < artifact.locations.size() && program.dispatch_row < kPageNumbers, "program"));
  TRY(demand(!program.uses_waypoints || traits(program.hook).is(Mechanism::kUprobe), "program"));
  for (const uint32_t site : program.sites) {
    TRY(demand(site < artifact.sites.size(), "attach point"));
    const uint8_t result_size = artifact.sites[site].shown.size;
    TRY(demand(result_size > 0 && result_size <= kWord, "result"));
    const uint64_t number = artifact.sites[site].signal;
    TRY(demand(program.hook != Hook::kSignal || (number > 0 && number < NSIG), "signal"));
  }
  return {};
}

Result<> check_constant(const Constant& constant, const Artifact& artifact) {
  return demand(constant.location < artifact.locations.size() &&
                    uint64_t{constant.offset} + constant.size <= kMaxValueBytes &&
                    (constant.kind != Constant::Kind::kOption || constant.number < artifact.options.size()),
                "constant");
}

Result<> check_site_row(const Artifact& artifact) {
  const SiteRow& row = artifact.site_row;
  TRY(demand(row.size <= kMaxValueBytes && row.size * artifact.sites.size() <= kMaxTableBytes,
             "table of attach points"));
  TRY(demand(row.size == 0 || kWord + row.name_size + row.symbol_size <= row.size, "table of attach points"));
  for (const auto& [program, constant] : row.fields) {
    TRY(check_constant(constant, artifact));
    TRY(demand(program < artifact.programs.size() && constant.offset + sizeof(abi::FieldPlace) <= row.size,
               "tracepoint field"));
  }
  return {};
}

}  // namespace

Result<> validate(const Artifact& artifact) {
  TRY(demand(!artifact.locations.empty(), "list of source lines"));
  for (const Location& place : artifact.locations) {
    TRY(demand(place.column <= kMaxValueBytes && place.end_column <= kMaxValueBytes, "source line"));
  }
  TRY(demand(artifact.frames_per_cpu < kPageNumbers, "number of scratch frames"));
  for (const Program& program : artifact.programs) TRY(check_program(program, artifact));
  for (const Map& map : artifact.maps) TRY(check_map(map));
  for (const Action& action : artifact.actions) TRY(check_action(action, artifact));
  for (const LossCounter& counter : artifact.loss_counters)
    TRY(demand(counter.location < artifact.locations.size(), "counter"));
  for (const Constant& constant : artifact.constants) TRY(check_constant(constant, artifact));
  return check_site_row(artifact);
}

}  // namespace sonde::artifact
