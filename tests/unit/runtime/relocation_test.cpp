#include <gmock/gmock.h>

#include "runtime/relocate/fields.h"
#include "runtime/relocate/parameters.h"
#include "runtime/relocate/prototypes.h"
#include "runtime/relocate/retarget.h"
#include "support/fake_host.h"
#include "support/only_x86.h"

namespace sonde::runtime {
namespace {

using artifact::Constant;
using artifact::Site;
using testing::ElementsAre;
using testing::HasSubstr;
using Shape = Constant::Shape;

Constant task_field(const std::string& member, Shape shape, uint64_t bytes = 0) {
  return {.kind = Constant::Kind::kKernelField,
          .name = "struct task_struct",
          .member = member,
          .number = bytes,
          .shape = shape};
}

std::string field_refusal(const Constant& constant) {
  host::FakeHost host;
  const Result<abi::FieldPlace> place = place_kernel_field(constant, host);
  return place ? "accepted" : place.error().message;
}

TEST(Fields, AreFoundOnTheTarget) {
  host::FakeHost host;
  const abi::FieldPlace pid = *place_kernel_field(task_field("pid", Shape::kSigned, 8), host);
  EXPECT_EQ(std::tuple(pid.offset, pid.size, pid.left_shift, pid.right_shift), std::tuple(48, 4, 32, 32));
  const abi::FieldPlace bit = *place_kernel_field(task_field("in_iowait", Shape::kUnsigned, 4), host);
  EXPECT_EQ(std::tuple(bit.offset, bit.size, bit.left_shift, bit.right_shift), std::tuple(36, 1, 62, 63));
  // A signed read of a narrower unsigned field must not extend its top bit.
  EXPECT_EQ(place_kernel_field(task_field("flags", Shape::kSigned, 8), host)->right_shift, 0);

  const abi::FieldPlace name =
      *place_event_field({.member = "filename", .number = 16, .shape = Shape::kString},
                         {.target = "sched", .symbol = "sched_process_exec"}, host);
  EXPECT_EQ(std::tuple(name.offset, name.form), std::tuple(8, abi::FieldPlace::kDataLoc));
}

TEST(Fields, AreRefusedByNameRatherThanMisread) {
  EXPECT_THAT(field_refusal(task_field("start_time", Shape::kUnsigned, 4)),
              HasSubstr("field 'start_time' of struct task_struct is an unsigned integer of 64 bits"));
  EXPECT_THAT(field_refusal(task_field("pid", Shape::kUnsigned, 8)), HasSubstr("a signed integer"));
  EXPECT_THAT(field_refusal(task_field("flags", Shape::kSigned, 4)), HasSubstr("misread"));
  EXPECT_THAT(field_refusal(task_field("pid", Shape::kPointer)), HasSubstr("misread"));
  EXPECT_THAT(field_refusal(task_field("state", Shape::kAny)),
              HasSubstr("'state' of struct task_struct is missing"));
}

TEST(Fields, HoldTheCompilerToItsAssumptions) {
  Constant missing = task_field("state", Shape::kAny);
  missing.required = false;
  EXPECT_EQ(field_refusal(missing), "accepted");
  missing.assumed = Constant::kAssumedPresent;
  EXPECT_THAT(field_refusal(missing), HasSubstr("is missing"));

  Constant present = task_field("pid", Shape::kAny);
  present.assumed = Constant::kAssumedMissing;
  EXPECT_THAT(field_refusal(present), HasSubstr("exists"));
  present.assumed = 48 * 8;
  EXPECT_EQ(field_refusal(present), "accepted");
  present.assumed = 52 * 8;
  EXPECT_THAT(field_refusal(present), HasSubstr("has moved"));
}

TEST(Options, TakeTheirKindsOfValue) {
  using Kind = artifact::Option::Kind;
  const std::vector<artifact::Option> options{
      {.name = "loud"},
      {.name = "depth", .kind = Kind::kSigned, .default_number = 3},
      {.name = "size", .kind = Kind::kUnsigned, .description = "in bytes"}};
  const auto bound = [&](const NamedParameter& given) { return bind_options(options, {&given, 1}); };
  EXPECT_EQ(bound({.name = "loud"})->at(0).number, 1);
  EXPECT_EQ(bound({.name = "loud"})->at(1).number, 3);
  EXPECT_EQ(bound({.name = "depth", .value = "-0x10"})->at(1).number, -16);
  EXPECT_FALSE(bound({.name = "loud", .value = "yes"}));
  EXPECT_FALSE(bound({.name = "depth"}));
  EXPECT_FALSE(bound({.name = "size", .value = "-1"}));
  EXPECT_EQ(bound({.name = "dept"}).error().help, "did you mean '--depth'?");
  EXPECT_THAT(bound({.name = "help"}).error().help, HasSubstr("--size=0: in bytes"));
}

struct Retargeted {
  bool succeeded = false;
  std::vector<std::string> names;
  std::vector<uint64_t> offsets;
  std::string messages;
};

Retargeted retargeted(artifact::Program program, std::vector<Site> sites) {
  for (uint32_t i = 0; i < sites.size(); ++i) program.sites.push_back(i);
  artifact::Artifact artifact{.programs = {program}, .sites = std::move(sites), .locations = {{}}};
  host::FakeHost host;
  testing::internal::CaptureStderr();
  Retargeted result{.succeeded = retarget(artifact, {}, host).has_value()};
  result.messages = testing::internal::GetCapturedStderr();
  for (const uint32_t site : artifact.programs[0].sites) {
    result.names.push_back(artifact.sites[site].name);
    result.offsets.push_back(artifact.sites[site].file_offset);
  }
  return result;
}

Site sched_event(const std::string& name, bool from_wildcard) {
  return {
      .name = "tracepoint:sched:" + name, .target = "sched", .symbol = name, .from_wildcard = from_wildcard};
}

TEST(Retarget, MatchesAWildcardAgain) {
  artifact::Program program{.name = "t:sched:sched_*e*p", .hook = artifact::Hook::kTracepoint};
  const std::vector<Site> sites{sched_event("sched_sleep", true)};
  EXPECT_THAT(retargeted(program, sites).names, ElementsAre("tracepoint:sched:sched_wakeup"));

  program = {.name = "t:sched:*", .hook = artifact::Hook::kTracepoint, .bound_to_sites = true};
  const Retargeted bound =
      retargeted(program, {sched_event("sched_sleep", true), sched_event("sched_switch", true)});
  EXPECT_THAT(bound.names, ElementsAre("tracepoint:sched:sched_switch"));
  EXPECT_THAT(bound.messages, HasSubstr("sched:sched_process_exec, sched:sched_wakeup"));
}

TEST(Retarget, RefusesAMissingEventByName) {
  const Retargeted result = retargeted({.name = "t:sched:sched_sleep", .hook = artifact::Hook::kTracepoint},
                                       {sched_event("sched_sleep", false)});
  EXPECT_FALSE(result.succeeded);
  EXPECT_THAT(result.messages, HasSubstr("this kernel has no tracepoint sched:sched_sleep"));
}

TEST(Retarget, FindsAFunctionInAnotherBuild) {
  artifact::Program program{.name = "u:/bin/app:f", .hook = artifact::Hook::kUprobe};
  Site site{.name = "uprobe:/bin/app:f",
            .target = "/bin/app",
            .symbol = "f",
            .file_offset = 0x1777,
            .build_id = "old"};
  EXPECT_THAT(retargeted(program, {site}).offsets, ElementsAre(0x1200));

  program.bound_to_sites = true;
  EXPECT_THAT(retargeted(program, {site}).messages,
              HasSubstr("is not the build that uprobe:/bin/app:f was compiled for"));
  site.build_id = "0123456789abcdef";
  EXPECT_THAT(retargeted(program, {site}).offsets, ElementsAre(0x1777));
}

// The messages for a bundle that has the kernel's return probe on the function at 0x1100 of a binary.
std::string messages_for_return_probe(const std::string& path, const std::string& function, uint32_t version,
                                      host::FakeHost& host, const Options& options = {}) {
  const std::string name = fmt::format("uretprobe:{}:{}", path, function);
  artifact::Artifact artifact{.bundle_version = version,
                              .programs = {{.name = name, .hook = artifact::Hook::kUretprobe, .sites = {0}}},
                              .sites = {{.name = name,
                                         .target = path,
                                         .symbol = function,
                                         .address = 0x1100,
                                         .file_offset = 0x1100,
                                         .build_id = "0123456789abcdef"}},
                              .locations = {{}}};
  testing::internal::CaptureStderr();
  const bool runs = retarget(artifact, options, host).has_value();
  return testing::internal::GetCapturedStderr() + (runs ? "runs" : "stops");
}

TEST(Retarget, WarnsOfAnOldReturnProbeThatIsNotKnownToBeSafe) {
  ONLY_ON_X86_64();
  host::FakeHost host;
  EXPECT_EQ(messages_for_return_probe("/bin/app", "main", 1, host), "runs");
  EXPECT_THAT(messages_for_return_probe("/bin/goapp", "main.main", 1, host),
              testing::AllOf(HasSubstr("compile the script again"), testing::EndsWith("runs")));
}

TEST(Retarget, WarnsOfAnOldUprobeWhereStacksBelongToCpus) {
  host::FakeHost host;
  host.missing_features.insert(host::Feature::kStacksOfThreads);
  EXPECT_THAT(messages_for_return_probe("/bin/app", "main", 1, host),
              testing::AllOf(HasSubstr("preempts another"), testing::EndsWith("runs")));
  EXPECT_EQ(messages_for_return_probe("/bin/app", "main", 2, host), "runs");
}

TEST(Retarget, RefusesTheKernelsReturnProbeWhereItKillsUnderSeccomp) {
  host::FakeHost host;
  host.missing_features.insert(host::Feature::kReturnProbesUnderSeccomp);
  EXPECT_THAT(messages_for_return_probe("/bin/app", "main", 2, host), testing::EndsWith("stops"));
  EXPECT_EQ(messages_for_return_probe("/bin/app", "main", 2, host, {.unsafe = true}), "runs");
}

TEST(Retarget, RefusesAFunctionWhoseArgumentsHaveChanged) {
  artifact::Artifact artifact{.programs = {{.name = "fentry:vfs_read",
                                            .hook = artifact::Hook::kFentry,
                                            .bound_to_sites = true,
                                            .sites = {0}}},
                              .sites = {{.name = "fentry:vfs_read", .symbol = "vfs_read"}}};
  host::FakeHost host;
  note_prototypes(artifact, host);
  Site& site = artifact.sites[0];
  EXPECT_THAT(site.prototype, testing::StartsWith("file*, int8*, int64, "));
  site.prototype += "int32, ";
  EXPECT_TRUE(check_prototype(artifact::Hook::kFentry, site, host));
  site.prototype = "int32, file*, ";
  EXPECT_THAT(check_prototype(artifact::Hook::kFentry, site, host).error().message,
              HasSubstr("was compiled for (int32, file*)"));
}

}  // namespace
}  // namespace sonde::runtime
