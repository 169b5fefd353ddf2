#include "artifact/bundle.h"

#include <zlib.h>

#include <algorithm>
#include <cereal/archives/portable_binary.hpp>
#include <sstream>
#include <type_traits>

#include "arch/arch.h"
#include "artifact/old_commands.h"
#include "artifact/validate.h"

namespace sonde::artifact {
namespace {

constexpr std::string_view kMagic = "\x89SONDE\r\n";
constexpr size_t kVersionAt = 8;
constexpr size_t kChecksumAt = 12;
constexpr size_t kLengthAt = 16;
constexpr uint32_t kMaxDepth = 2048;
constexpr size_t kMaxElements = 2'000'000;

// The payload: each struct is its members in this order. Every version stays readable for ever, so nothing
// here may be moved or removed. A later version adds members at the end, under `if (io.version() >= N)`.
// clang-format off
void members(auto& io, Config& x) {
  io(x.cache_user_symbols, x.cpp_demangle, x.lazy_symbolication, x.license, x.log_size, x.max_bpf_progs,
     x.max_cat_bytes, x.max_map_keys, x.max_probes, x.max_strlen, x.missing_probes, x.on_stack_limit,
     x.perf_rb_pages, x.print_maps_on_exit, x.show_debug_info, x.stack_mode, x.str_trunc_trailer);
  if (io.version() >= 2) io(x.quote_system_args, x.move_uprobes);
}
void members(auto& io, Layout& x) {
  io(x.kind, x.size, x.is_signed, x.marks_cut, x.count, x.stack_mode, x.name, x.fields, x.enumerators);
}
void members(auto& io, Layout::Field& x) { io(x.name, x.offset, x.bit_offset, x.bit_count, x.layout); }
void members(auto& io, Layout::Enumerator& x) { io(x.name, x.value); }
void members(auto& io, Column& x) {
  io(x.name, x.kind, x.is_signed, x.has_total, x.first_cell, x.first_page, x.bits, x.min, x.max, x.step,
     x.intervals, x.combine);
  if (io.version() >= 2) io(x.is_named_as_unsigned, x.is_in_nanoseconds);
}
void members(auto& io, HashTable& x) {
  io(x.bpf_name, x.key);
  if (io.version() >= 2) io(x.rows_per_extra_cpu);
}
void members(auto& io, Map& x) {
  io(x.name, x.has_key, x.tables, x.direct_cell, x.columns, x.value, x.value_size, x.is_accumulator, x.capacity);
  if (io.version() >= 2) io(x.is_state);
}
void members(auto& io, Waypoint& x) {
  io(x.kind, x.file_offset, x.library, x.library_build_id, x.spare_runs, x.jump.taken_when, x.jump.base, x.jump.index,
     x.jump.scale, x.jump.is_through_memory, x.jump.displacement);
}
void members(auto& io, ShownCall& x) { io(x.name, x.form, x.size, x.may_be_error); }
void members(auto& io, Site& x) {
  io(x.name, x.target, x.symbol, x.symbol_offset, x.address, x.file_offset, x.semaphore_offset, x.build_id,
     x.period, x.frequency);
  if (io.version() == 1) {
    // One number had four meanings. It waits in `syscall` until migrate_from_version_1() knows the hook.
    uint64_t number = 0;
    io(number, x.from_wildcard);
    x.syscall = static_cast<uint32_t>(number);
  } else {
    io(x.from_wildcard, x.prototype, x.syscall, x.signal, x.bpf_program, x.watch_access, x.watch_length);
    io(x.is_32_bit, x.operands, x.may_move, x.waypoints, x.function, x.skips_stack_check, x.shown);
  }
}
void members(auto& io, Movable& x) { io(x.restored, x.in_place, x.walks_frames); }
void members(auto& io, Program& x) {
  io(x.symbol, x.name, x.location, x.hook, x.sleepable, x.bound_to_sites, x.is_internal, x.only_for_follow,
     x.dispatch_row, x.sites);
  if (io.version() >= 2) io(x.copies_user_memory, x.bound_to_build, x.uses_waypoints, x.movable, x.reads_call, x.tree);
}
void members(auto& io, Action& x) {
  io(x.kind, x.format, x.arguments, x.map, x.table, x.cleared_next, x.after_print, x.location);
  if (io.version() >= 2) io(x.own_arguments, x.expansions);
}
void members(auto& io, LossCounter& x) { io(x.cause, x.probe, x.detail, x.location); }
void members(auto& io, Constant& x) {
  io(x.kind, x.offset, x.size, x.name, x.member, x.number, x.shape, x.required, x.only_in_namespace,
     x.assumed, x.location);
}
void members(auto& io, Option& x) { io(x.name, x.kind, x.default_number, x.default_text, x.description); }
void members(auto& io, SiteRow::Field& x) { io(x.program, x.constant); }
void members(auto& io, SiteRow& x) { io(x.size, x.name_size, x.symbol_size, x.fields); }
void members(auto& io, Location& x) { io(x.file, x.line, x.column, x.end_column, x.text); }
void members(auto& io, Artifact& x) {
  io(x.elf, x.config, x.programs, x.sites, x.site_row, x.maps, x.actions, x.loss_counters, x.constants, x.options,
     x.perf_counters, x.texts, x.locations, x.frames_per_cpu, x.streams, x.uses_user_symbols, x.is_unsafe,
     x.is_portable);
  if (io.version() >= 2) io(x.architecture, x.compares_stacks);
}
// clang-format on

constexpr auto last_of(bool /*type*/) { return true; }
constexpr auto last_of(Config::Policy /*type*/) { return Config::Policy::kAllow; }
constexpr auto last_of(Config::SymbolCache /*type*/) { return Config::SymbolCache::kNone; }
constexpr auto last_of(StackMode /*type*/) { return StackMode::kBuildId; }
auto last_of(Layout::Kind /*type*/) { return layout_kinds().back().kind; }
constexpr auto last_of(Column::Kind /*type*/) { return static_cast<Column::Kind>(Column::kKindCount - 1); }
constexpr auto last_of(Column::Combine /*type*/) { return Column::Combine::kSum; }
auto last_of(Hook /*type*/) { return hooks().back().hook; }
auto last_of(Action::Kind /*type*/) { return action_kinds().back().kind; }
constexpr auto last_of(LossCounter::Cause /*type*/) { return LossCounter::Cause::kTreeCut; }
constexpr auto last_of(ShownCall::Form /*type*/) { return ShownCall::Form::kPreempted; }
constexpr auto last_of(Waypoint::Kind /*type*/) { return Waypoint::Kind::kAfterCall; }
constexpr auto last_of(Constant::Kind /*type*/) { return Constant::Kind::kTracedCgroup; }
constexpr auto last_of(Constant::Shape /*type*/) { return Constant::Shape::kAggregate; }
constexpr auto last_of(Option::Kind /*type*/) { return Option::Kind::kString; }

template <typename T>
constexpr bool kIsChoice = std::is_enum_v<T> || std::is_same_v<T, bool>;

class Encoder {
 public:
  explicit Encoder(std::ostream& stream) : archive_(stream) {}

  static uint32_t version() { return kBundleVersion; }
  void operator()(auto&... values) { (put(values), ...); }

 private:
  void put(std::string& text) {
    archive_(static_cast<uint32_t>(text.size()), cereal::binary_data(text.data(), text.size()));
  }
  template <typename T>
  void put(std::optional<T>& value) {
    bool is_present = value.has_value();
    T contents = value.value_or(T{});
    (*this)(is_present, contents);
  }
  template <typename T>
  void put(std::vector<T>& values) {
    archive_(static_cast<uint32_t>(values.size()));
    for (T& value : values) put(value);
  }
  template <typename T>
  void put(T& value) {
    if constexpr (kIsChoice<T>) {
      archive_(static_cast<uint8_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      archive_(value);
    } else {
      members(*this, value);
    }
  }

  cereal::PortableBinaryOutputArchive archive_;
};

// cereal's own containers allocate whatever length a file claims. These grow only as bytes are really read.
class Decoder {
 public:
  Decoder(std::istream& stream, uint32_t version) : stream_(stream), archive_(stream), version_(version) {}

  [[nodiscard]] uint32_t version() const { return version_; }
  [[nodiscard]] bool is_sound() const { return is_sound_; }
  void operator()(auto&... values) { ((is_sound_ ? get(values) : void()), ...); }

 private:
  uint32_t length() {
    uint32_t count = 0;
    archive_(count);
    is_sound_ = is_sound_ && std::cmp_less_equal(count, stream_.rdbuf()->in_avail());
    return is_sound_ ? count : 0;
  }
  void get(std::string& text) {
    text.resize(length());
    archive_(cereal::binary_data(text.data(), text.size()));
  }
  template <typename T>
  void get(std::optional<T>& value) {
    bool is_present = false;
    T contents{};
    (*this)(is_present, contents);
    if (is_present) value = contents;
  }
  template <typename T>
  void get(std::vector<T>& values) {
    const uint32_t count = length();
    elements_ += count;
    is_sound_ = is_sound_ && elements_ <= kMaxElements && depth_ < kMaxDepth;
    ++depth_;
    for (uint32_t i = 0; i < count && is_sound_; ++i) get(values.emplace_back());
    --depth_;
  }
  template <typename T>
  void get(T& value) {
    if constexpr (kIsChoice<T>) {
      uint8_t choice = 0;
      archive_(choice);
      is_sound_ = is_sound_ && choice <= static_cast<uint8_t>(last_of(value));
      if (is_sound_) value = static_cast<T>(choice);
    } else if constexpr (std::is_integral_v<T>) {
      archive_(value);
    } else {
      members(*this, value);
    }
  }

  std::istream& stream_;
  cereal::PortableBinaryInputArchive archive_;
  uint32_t version_;
  uint32_t depth_ = 0;
  size_t elements_ = 0;
  bool is_sound_ = true;
};

uint64_t checksum(std::string_view payload) {
  return crc32_z(0, static_cast<const Bytef*>(static_cast<const void*>(payload.begin())), payload.size());
}

void append_little_endian(std::string& bytes, uint64_t value, size_t size) {
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
}

uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  return value;
}

std::unexpected<Error> damaged(std::string message) {
  return std::unexpected(
      Error{.message = std::move(message), .help = "copy it again, or make it anew with sonde --aot"});
}

// Version 1 ran on one architecture, and let several facts of a site share a member.
void migrate_from_version_1(Artifact& artifact) {
  artifact.architecture = "x86_64";
  for (Action& action : artifact.actions) {
    if (action.kind == Action::Kind::kSystem && action.location < artifact.locations.size())
      action.own_arguments =
          own_arguments_in_source(artifact.locations[action.location], action.arguments.fields.size());
  }
  const bool samples_stacks =
      std::ranges::count(artifact.actions, Action::Kind::kStackSample, &Action::kind) != 0;
  for (Program& program : artifact.programs) {
    program.copies_user_memory = samples_stacks;
    program.bound_to_build = program.bound_to_sites;
    program.reads_call = true;
    const HookTraits& hook = traits(program.hook);
    for (const uint32_t index : program.sites) {
      if (index >= artifact.sites.size()) continue;  // validate() refuses it
      Site& site = artifact.sites[index];
      if (!hook.is(Mechanism::kUprobe)) site.prototype = std::exchange(site.build_id, {});
      if (hook.is(Mechanism::kTrampoline)) site.bpf_program = std::exchange(site.syscall, 0);
      if (program.hook == Hook::kSignal) site.signal = std::exchange(site.syscall, 0);
      if (program.hook == Hook::kWatchpoint) {
        site.watch_access = std::exchange(site.syscall, 0);
        site.watch_length = static_cast<uint32_t>(std::exchange(site.period, 0));
      }
    }
  }
}

Result<Artifact> decode(std::string_view payload, uint32_t version) {
  Artifact artifact{.bundle_version = version};
  std::istringstream stream{std::string(payload)};
  try {
    Decoder decoder(stream, version);
    decoder(artifact);
    if (decoder.is_sound() && stream.rdbuf()->in_avail() <= 0) return artifact;
  } catch (const cereal::Exception&) {
    return damaged("is corrupt: its contents end too soon");
  }
  return damaged("is corrupt: its contents are not those of a compiled script");
}

}  // namespace

std::string seal_bundle(std::string_view payload) {
  std::string bytes(kMagic);
  append_little_endian(bytes, kBundleVersion, sizeof(uint32_t));
  append_little_endian(bytes, checksum(payload), sizeof(uint32_t));
  append_little_endian(bytes, payload.size(), sizeof(uint64_t));
  return bytes.append(payload);
}

std::string write_bundle(const Artifact& artifact) {
  Artifact copy = artifact;  // one list of members serves both directions, so it cannot take a const
  std::ostringstream stream;
  Encoder encoder(stream);
  encoder(copy);
  return seal_bundle(stream.str());
}

Result<Artifact> read_bundle(std::string_view bytes) {
  if (bytes.empty()) return damaged("is empty");
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    return std::unexpected(
        Error{.message = "is not a bundle", .help = "make one from a script with: sonde --aot FILE SCRIPT"});
  }
  if (bytes.size() < kBundleHeaderBytes) return damaged("is truncated: it ends inside its header");
  const uint64_t version = little_endian(bytes.substr(kVersionAt, sizeof(uint32_t)));
  if (version > kBundleVersion) {
    return std::unexpected(
        Error{.message = fmt::format("has format version {}, which is newer than this program's {}", version,
                                     kBundleVersion),
              .help = "upgrade sonde-run, or compile the script with an older sonde"});
  }
  const uint64_t length = little_endian(bytes.substr(kLengthAt, sizeof(uint64_t)));
  const std::string_view payload = bytes.substr(kBundleHeaderBytes);
  if (version == 0 || length > kMaxBundleBytes) return damaged("is corrupt: its header makes no sense");
  if (payload.size() < length) {
    return damaged(
        fmt::format("is truncated: it has {} of its {} bytes", bytes.size(), length + kBundleHeaderBytes));
  }
  if (payload.size() > length) return damaged("is corrupt: something follows its end");
  if (checksum(payload) != little_endian(bytes.substr(kChecksumAt, sizeof(uint32_t)))) {
    return damaged("is corrupt: its checksum does not match");
  }
  Artifact artifact = TRY(decode(payload, static_cast<uint32_t>(version)));
  if (version == 1) migrate_from_version_1(artifact);
  if (artifact.architecture != arch::kName) {
    return std::unexpected(Error{.message = fmt::format("was compiled for {:?}, and this machine is {}",
                                                        artifact.architecture, arch::kName),
                                 .help = fmt::format("compile the script on an {} machine", arch::kName)});
  }
  if (const Result<> valid = validate(artifact); !valid)
    return damaged("is corrupt: " + valid.error().message);
  return artifact;
}

}  // namespace sonde::artifact
