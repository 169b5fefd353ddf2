#include "runtime/relocate/fields.h"

#include <optional>
#include <string>

namespace sonde::runtime {
namespace {

using abi::FieldPlace;
using artifact::Constant;
using host::KernelField;

constexpr const char* kRecompile = "compile the script on a machine with this kernel";

struct Found {
  KernelField field;
  FieldPlace::Form form = FieldPlace::kInline;
};

uint64_t bit_width(const KernelField& field) {
  return field.bit_count != 0 ? field.bit_count : uint64_t{field.size} * 8;
}

std::string describe_field(const KernelField& field) {
  switch (field.kind) {
    case KernelField::Kind::kInteger:
      return fmt::format("{} integer of {} bits", field.is_signed ? "a signed" : "an unsigned",
                         bit_width(field));
    case KernelField::Kind::kPointer:
      return "a pointer";
    case KernelField::Kind::kText:
      return fmt::format("a string of {} bytes", field.size);
    case KernelField::Kind::kAggregate:
      return fmt::format("a struct or array of {} bytes", field.size);
  }
  return {};
}

bool has_shape(const Found& found, const Constant& constant) {
  const KernelField& field = found.field;
  const uint64_t width = bit_width(field);
  const bool is_integer = field.kind == KernelField::Kind::kInteger && (field.bit_offset % 8) + width <= 64;
  const bool is_inline = found.form == FieldPlace::kInline;
  switch (constant.shape) {
    case Constant::Shape::kAny:
      return true;
    case Constant::Shape::kSigned:
      // A signed read would extend the top bit of an unsigned bitfield.
      if (!field.is_signed) return is_integer && field.bit_count == 0 && width < constant.number * 8;
      return is_integer && width <= constant.number * 8;
    case Constant::Shape::kUnsigned:
      return is_integer && !field.is_signed && width <= constant.number * 8;
    case Constant::Shape::kPointer:
      return field.kind == KernelField::Kind::kPointer;
    case Constant::Shape::kString:
      return field.kind == KernelField::Kind::kText && (!is_inline || field.size <= constant.number);
    case Constant::Shape::kAggregate:
      return (field.kind == KernelField::Kind::kAggregate || field.kind == KernelField::Kind::kText) &&
             (constant.number == 0 || (is_inline && field.size == constant.number));
  }
  return false;
}

FieldPlace place_of(const Found& found) {
  const KernelField& field = found.field;
  FieldPlace place{
      .offset = static_cast<uint32_t>(field.bit_offset / 8), .size = field.size, .form = found.form};
  const uint64_t end = (field.bit_offset % 8) + bit_width(field);
  if (field.kind == KernelField::Kind::kInteger && end <= 64 && (field.is_signed || field.bit_count != 0)) {
    place.size = static_cast<uint32_t>((end + 7) / 8);
    place.left_shift = static_cast<uint8_t>(64 - end);
    place.right_shift = static_cast<uint8_t>(64 - bit_width(field));
  }
  return place;
}

Result<FieldPlace> check_field(const std::optional<Found>& found, const Constant& constant,
                               std::string_view owner) {
  const auto refuse = [&](const std::string& what, const char* help) {
    return std::unexpected(
        Error{.message = fmt::format("field '{}' of {} {}", constant.member, owner, what), .help = help});
  };
  if (!found) {
    if (constant.assumed.value_or(Constant::kAssumedMissing) != Constant::kAssumedMissing) {
      return refuse("is missing on this kernel, and the script was compiled for one that has it", kRecompile);
    }
    if (constant.required && !constant.assumed) {
      return refuse("is missing on this kernel", "give it a fallback with ??, as in `x.field ?? 0`");
    }
    return FieldPlace{.form = FieldPlace::kMissing};
  }
  if (constant.assumed == Constant::kAssumedMissing) {
    return refuse("exists on this kernel, and the script was compiled for one that lacks it", kRecompile);
  }
  if (constant.assumed.value_or(Constant::kAssumedPresent) != Constant::kAssumedPresent &&
      constant.assumed != found->field.bit_offset) {
    return refuse("has moved on this kernel, and this use of it cannot be relocated", kRecompile);
  }
  if (!has_shape(*found, constant)) {
    return refuse(fmt::format("is {} on this kernel, which the compiled script would misread",
                              describe_field(found->field)),
                  kRecompile);
  }
  return place_of(*found);
}

Found from_format(const host::TracepointFormat::Field& field) {
  using Storage = host::TracepointFormat::Field::Storage;
  Found found{
      .field = {.bit_offset = uint64_t{field.offset} * 8, .size = field.size, .is_signed = field.is_signed}};
  if (field.is_array) {
    const bool is_text = field.type == "char" || field.type == "const char";
    found.field.kind = is_text ? KernelField::Kind::kText : KernelField::Kind::kAggregate;
  } else if (field.type.contains('*')) {
    found.field.kind = KernelField::Kind::kPointer;
  } else if (field.size > sizeof(uint64_t)) {
    found.field.kind = KernelField::Kind::kAggregate;
  }
  if (field.storage == Storage::kDataLoc) found.form = FieldPlace::kDataLoc;
  if (field.storage == Storage::kRelLoc) found.form = FieldPlace::kRelLoc;
  return found;
}

}  // namespace

Result<FieldPlace> place_kernel_field(const Constant& constant, host::Host& host) {
  const Result<KernelField> field = host.kernel_field(constant.name, constant.member);
  if (!field && field.error().code != ENOENT) return std::unexpected(field.error());
  return check_field(field ? std::optional(Found{.field = *field}) : std::nullopt, constant, constant.name);
}

Result<FieldPlace> place_event_field(const Constant& constant, const artifact::Site& site, host::Host& host) {
  const host::TracepointFormat* const format = TRY(host.tracepoint_format(site.target, site.symbol));
  const host::TracepointFormat::Field* const field = format->field(constant.member);
  return check_field(field != nullptr ? std::optional(from_format(*field)) : std::nullopt, constant,
                     site.name);
}

}  // namespace sonde::runtime
