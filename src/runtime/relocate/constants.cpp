#include "runtime/relocate/constants.h"

#include <algorithm>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/number.h"
#include "runtime/relocate/fields.h"
#include "runtime/relocate/parameters.h"

namespace sonde::runtime {
namespace {

using artifact::Constant;
using Kind = Constant::Kind;

void store(std::string& bytes, size_t offset, size_t size, std::string_view value) {
  if (bytes.size() < offset + size) bytes.resize(offset + size);
  value.copy(&bytes[offset], size);
}

uint64_t tai_offset() {
  const uint64_t before = now(CLOCK_BOOTTIME);
  const uint64_t tai = now(CLOCK_TAI);
  return tai - (before + ((now(CLOCK_BOOTTIME) - before) / 2));
}

class Resolver {
 public:
  Resolver(const artifact::Artifact& artifact, const Options& options, std::vector<OptionValue> values,
           pid_t child, host::Host& host)
      : artifact_(artifact), options_(options), values_(std::move(values)), child_(child), host_(host) {}

  Result<std::string> bytes(const Constant& constant) {
    if (constant.only_in_namespace && host_.pid_namespace() == 0) return std::string();
    if (constant.kind == Kind::kKernelField)
      return std::string(bytes_of(TRY(place_kernel_field(constant, host_))));
    if (constant.kind == Kind::kParameterString) return text(constant, parameter(constant.number));
    if (constant.kind == Kind::kOption &&
        artifact_.options[constant.number].kind == artifact::Option::Kind::kString) {
      return text(constant, values_[constant.number].text);
    }
    const Result<uint64_t> value = number(constant);
    if (!value && !constant.required && !constant.assumed && value.error().code == ENOENT)
      return std::string();
    if (!value) return std::unexpected(value.error());
    if (constant.assumed && constant.assumed != *value) {
      return std::unexpected(Error{.message = fmt::format("{} is {} here, but the script was compiled for {}",
                                                          subject(constant), *value, *constant.assumed),
                                   .help = "compile the script again, for this value"});
    }
    return std::string(bytes_of(*value));
  }

 private:
  [[nodiscard]] std::string parameter(uint64_t position) const {
    return position >= 1 && position <= options_.parameters.size() ? options_.parameters[position - 1] : "";
  }

  [[nodiscard]] std::string subject(const Constant& constant) const {
    switch (constant.kind) {
      case Kind::kCpuCount:
        return "the number of CPUs";
      case Kind::kParameterCount:
        return "$#";
      case Kind::kParameterInteger:
      case Kind::kParameterString:
        return fmt::format("${}", constant.number);
      case Kind::kOption:
        return "--" + artifact_.options[constant.number].name;
      case Kind::kKernelTypeSize:
        return "the size of " + constant.name;
      default:
        return constant.name.empty() ? "a value" : constant.name;
    }
  }

  [[nodiscard]] Result<std::string> text(const Constant& constant, std::string value) const {
    if (value.size() < constant.size) return value;
    return failure("{} has {} bytes, and the compiled script has room for {}", subject(constant),
                   value.size(), std::max(constant.size, 1U) - 1);
  }

  [[nodiscard]] Result<uint64_t> integer_parameter(uint64_t position) const {
    if (position == 0 || position > options_.parameters.size()) return 0;
    if (const std::optional<Number> value = parse_number(parameter(position))) return value->bits;
    return std::unexpected(Error{.message = fmt::format("the script uses ${} as a number, but it is '{}'",
                                                        position, parameter(position)),
                                 .help = fmt::format("for text, write str(${}) in the script", position)});
  }

  Result<uint64_t> number(const Constant& constant) {
    switch (constant.kind) {
      case Kind::kCpuCount:
        return host_.possible_cpus();
      case Kind::kChildPid:
        return child_;
      case Kind::kTargetPid:
        return options_.follow ? 0 : options_.pid;
      case Kind::kFollowing:
        return options_.follow ? 1 : 0;
      case Kind::kTimesRecords:
        return options_.times_records() ? 1 : 0;
      case Kind::kTracedCgroup:
        return options_.cgroup_directory.empty() ? 0 : host_.cgroup_id(options_.cgroup_directory);
      case Kind::kPidNamespace:
        return host_.pid_namespace();
      case Kind::kTaiOffset:
        return tai_offset();
      case Kind::kParameterCount:
        return options_.parameters.size();
      case Kind::kParameterInteger:
        return integer_parameter(constant.number);
      case Kind::kOption:
        return values_[constant.number].number;
      case Kind::kCgroupId:
        return host_.cgroup_id(constant.name);
      case Kind::kKernelSymbol:
        return host_.kernel_symbol(constant.name);
      case Kind::kKernelEnumerator:
        return static_cast<uint64_t>(TRY(host_.kernel_enumerator(constant.name)));
      case Kind::kKernelTypeSize:
        return host_.kernel_type_size(constant.name);
      default:
        return failure("the compiled script asks for a constant of kind {} in the wrong place",
                       static_cast<int>(constant.kind));
    }
  }

  const artifact::Artifact& artifact_;
  const Options& options_;
  std::vector<OptionValue> values_;
  pid_t child_;
  host::Host& host_;
};

Result<std::string> make_site_rows(const artifact::Artifact& artifact, host::Host& host, Console& console) {
  const artifact::SiteRow& row = artifact.site_row;
  std::string rows;
  if (row.size == 0) return rows;
  for (const artifact::Site& site : artifact.sites) rows += site_row(row, site);
  for (const auto& [program, constant] : row.fields) {
    for (const uint32_t site : artifact.programs[program].sites) {
      const Result<abi::FieldPlace> place = place_event_field(constant, artifact.sites[site], host);
      if (!place) return console.error("not-relocatable"_tag, constant.location, place.error());
      store(rows, (size_t{site} * row.size) + constant.offset, sizeof(abi::FieldPlace), bytes_of(*place));
    }
  }
  return rows;
}

}  // namespace

std::string site_row(const artifact::SiteRow& row, const artifact::Site& site) {
  std::string bytes(row.size, '\0');
  store(bytes, 0, sizeof(uint64_t), bytes_of(site.address));
  if (row.name_size != 0) store(bytes, sizeof(uint64_t), row.name_size - 1, site.name);
  if (row.symbol_size != 0)
    store(bytes, sizeof(uint64_t) + row.name_size, row.symbol_size - 1, site.function_name());
  return bytes;
}

Result<Constants> resolve_constants(const artifact::Artifact& artifact, const Options& options, pid_t child,
                                    host::Host& host, Console& console) {
  Resolver resolver(artifact, options, TRY(bind_options(artifact.options, options.named)), child, host);
  Constants constants;
  for (const Constant& constant : artifact.constants) {
    const Result<std::string> bytes = resolver.bytes(constant);
    if (!bytes) return console.error("unresolved-constant"_tag, constant.location, bytes.error());
    const size_t size = constant.kind == Kind::kKernelField ? sizeof(abi::FieldPlace) : constant.size;
    store(constants.bytes, constant.offset, size, *bytes);
  }
  constants.site_rows = TRY(make_site_rows(artifact, host, console));
  return constants;
}

}  // namespace sonde::runtime
