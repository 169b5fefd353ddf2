#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "output/profile/profile.h"

// The field numbers are those of profile.proto, in github.com/google/pprof.
namespace sonde::output {

namespace {

enum ProfileField : uint8_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kDefaultSampleType = 14,
};
enum ValueTypeField : uint8_t { kType = 1, kUnit = 2 };
enum SampleField : uint8_t { kLocationIds = 1, kValues = 2 };
enum MappingField : uint8_t {
  kMappingId = 1,
  kMemoryLimit = 3,
  kMappedFile = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasFileNames = 8,
  kHasLineNumbers = 9,
  kHasInlineFrames = 10
};
enum LocationField : uint8_t { kLocationId = 1, kLocationMapping = 2, kAddress = 3, kLine = 4 };
enum LineField : uint8_t { kLineFunction = 1, kLineNumber = 2 };
enum FunctionField : uint8_t { kFunctionId = 1, kName = 2, kFileName = 4 };

// A protocol buffer being written.
class Message {
 public:
  Message& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }
  Message& number(uint8_t field, uint64_t value) { return varint(field << 3).varint(value); }
  Message& text(uint8_t field, std::string_view value) {
    varint((field << 3) | 2).varint(value.size());
    bytes_ += value;
    return *this;
  }
  Message& nest(uint8_t field, const Message& inner) { return text(field, inner.bytes_); }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

void add_samples(Message& message, const Profile& profile) {
  for (size_t sample = 0; sample < profile.size(); ++sample) {
    std::vector<uint32_t> stack = profile.stack(sample);
    std::ranges::reverse(stack);
    Message locations;
    for (const uint32_t frame : stack) locations.varint(frame + 1);
    Message values;
    for (const int64_t weight : profile.weights(sample)) values.varint(weight);
    message.nest(kSample, Message().nest(kLocationIds, locations).nest(kValues, values));
  }
}

// Gives the id of each frame's mapping. All say that their frames are named already, so pprof looks for no
// binaries. Addresses are those of link time, since a profile has many processes.
std::vector<uint64_t> add_mappings(Message& message, const Profile& profile, KeyIndex& strings) {
  std::vector<uint64_t> ids(profile.frame_count());
  KeyIndex files;  // tagged with the numbers of their build ids
  const auto add = [&](uint32_t frame) {
    const Profile::Code& code = profile.code(frame);
    const bool is_kernel = profile.origin(frame) == Profile::Origin::kKernel;
    ids[frame] = files.insert(static_cast<uint32_t>(strings.insert(0, code.build_id)),
                              is_kernel ? "[kernel.kallsyms]" : code.file) +
                 1;
  };
  // pprof takes the first for the program.
  for (const bool is_program : {true, false}) {
    for (uint32_t frame = 0; frame < ids.size(); ++frame) {
      const std::string& file = profile.code(frame).file;
      if (is_program == (file.starts_with('/') && !file.contains(".so"))) add(frame);
    }
  }
  for (size_t i = 0; i < files.size(); ++i) {
    Message mapping = Message().number(kMappingId, i + 1).number(kMemoryLimit, INT64_MAX);
    mapping.number(kMappedFile, strings.insert(0, files.key(i))).number(kBuildId, files.tag(i));
    for (const MappingField has : {kHasFunctions, kHasFileNames, kHasLineNumbers, kHasInlineFrames})
      mapping.number(has, 1);
    message.nest(kMapping, mapping);
  }
  return ids;
}

// A frame is a location, with a line for each function that was inlined there and a last one for its own.
void add_locations(Message& message, const Profile& profile, KeyIndex& strings) {
  const std::vector<uint64_t> mappings = add_mappings(message, profile, strings);
  KeyIndex functions;  // names, tagged with the numbers of their files' names
  const auto line = [&](std::string_view name, std::string_view file, uint32_t number) {
    const size_t function = functions.insert(static_cast<uint32_t>(strings.insert(0, file)), name);
    return Message().number(kLineFunction, function + 1).number(kLineNumber, number);
  };
  for (uint32_t frame = 0; frame < profile.frame_count(); ++frame) {
    const std::string_view name = profile.name(frame);
    Message location = Message()
                           .number(kLocationId, frame + 1)
                           .number(kLocationMapping, mappings[frame])
                           .number(kAddress, profile.code(frame).address);
    for (const host::SourceFrame& each : profile.source(frame))
      location.nest(kLine,
                    line(each.inlined_function.empty() ? name : each.inlined_function, each.file, each.line));
    if (profile.source(frame).empty())
      location.nest(kLine,
                    line(name, profile.origin(frame) == Profile::Origin::kKernel ? "[kernel]" : "", 0));
    message.nest(kLocation, location);
  }
  for (size_t i = 0; i < functions.size(); ++i) {
    Message function = Message().number(kFunctionId, i + 1).number(kFileName, functions.tag(i));
    message.nest(kFunction, function.number(kName, strings.insert(0, functions.key(i))));
  }
}

Message encode(const Profile& profile, const Recording& recording) {
  KeyIndex strings;
  const auto intern = [&](std::string_view text) { return strings.insert(0, text); };
  intern("");

  Message message;
  for (const Profile::Measure& measure : profile.measures()) {
    message.nest(kSampleType,
                 Message().number(kType, intern(measure.name)).number(kUnit, intern(measure.unit)));
  }
  message.number(kDefaultSampleType, intern(profile.measures().front().name));
  add_samples(message, profile);
  if (recording.period != 0) {
    message.nest(kPeriodType, Message().number(kType, intern("cpu")).number(kUnit, intern("nanoseconds")));
    message.number(kPeriod, recording.period);
  }
  add_locations(message, profile, strings);
  for (size_t i = 0; i < strings.size(); ++i) message.text(kStringTable, strings.key(i));
  message.number(kTimeNanos, recording.start).number(kDurationNanos, recording.duration);
  return message;
}

Result<> put_gzipped(Buffer& out, std::string_view bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return system_failure(ENOMEM, "cannot compress the profile");
  }
  const size_t start = out.size();
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.avail_out = static_cast<uInt>(deflateBound(&stream, bytes.size()));
  stream.next_out = reinterpret_cast<Bytef*>(out.extend(stream.avail_out));
  const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_in == bytes.size();
  out.truncate(start + (is_whole ? stream.total_out : 0));
  deflateEnd(&stream);
  if (!is_whole) return failure("the profile is too large to compress");
  return {};
}

}  // namespace

Result<> put_pprof(Buffer& out, const Profile& profile, const Recording& recording) {
  return put_gzipped(out, encode(profile, recording).bytes());
}

}  // namespace sonde::output
