#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include <filesystem>

#include "base/file.h"
#include "host/kernel/cgroups.h"
#include "host/kernel/cpus.h"

namespace sonde::host {
namespace {

using testing::ElementsAre;
using namespace std::string_view_literals;

TEST(Cpus, ListsHaveRangesAndGaps) {
  EXPECT_THAT(parse_cpu_list("0-2,8,10-11\n"), ElementsAre(0, 1, 2, 8, 10, 11));
}

TEST(Cpus, OnlyTheirOwnMessagesAreChanges) {
  EXPECT_EQ(parse_cpu_change("online@/devices/system/cpu/cpu12\0ACTION=online"sv), (CpuChange{12, true}));
  EXPECT_EQ(parse_cpu_change("offline@/devices/system/cpu/cpu0"), (CpuChange{0, false}));
  for (const char* other : {"add@/devices/system/cpu/cpu1", "online@/devices/system/memory/memory3",
                            "online@/devices/system/cpu/cpu1/cache", "online", ""})
    EXPECT_EQ(parse_cpu_change(other), std::nullopt) << other;
}

TEST(Cpus, EachKindOfCoreHasItsOwnPmu) {
  const std::string devices = testing::TempDir() + "sonde-pmus-" + std::to_string(getpid());
  const auto describe = [&](const std::string& name, const char* type, const char* cpus) {
    std::filesystem::create_directories(devices + "/" + name);
    EXPECT_TRUE(write_file(devices + "/" + name + "/type", type));
    if (cpus != nullptr) EXPECT_TRUE(write_file(devices + "/" + name + "/cpus", cpus));
  };
  describe("cpu_core", "4\n", "0-1\n");
  describe("cpu_atom", "10\n", "2-5\n");
  describe("msr", "11\n", nullptr);
  EXPECT_THAT(partial_pmu(PERF_TYPE_RAW, devices).value_or(PartialPmu{}).cpus, ElementsAre(0, 1));
  EXPECT_EQ(partial_pmu(10, devices).value_or(PartialPmu{}).name, "cpu_atom");
  EXPECT_FALSE(partial_pmu(11, devices));
  EXPECT_FALSE(partial_pmu(PERF_TYPE_HARDWARE, devices));
  std::filesystem::remove_all(devices);
}

TEST(Containers, AreKnownByTheIdInTheirCgroupsName) {
  const std::string id(64, 'a');
  for (const std::string& name : {id, "docker-" + id + ".scope", "pod.slice:cri-containerd:" + id})
    EXPECT_EQ(container_id_in(name), id) << name;
  for (const std::string& name :
       {id.substr(1), "g" + id.substr(1), "crio-conmon-" + id + ".scope", id + ".mount"})
    EXPECT_EQ(container_id_in(name), "") << name;
}

}  // namespace
}  // namespace sonde::host
