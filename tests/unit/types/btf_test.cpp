#include <bpf/btf.h>
#include <gtest/gtest.h>

#include "layout_text.h"
#include "support/fake_host.h"
#include "types/btf_importer.h"

namespace sonde::types {
namespace {

struct KernelTypes : testing::Test {
  TypeTable table;
  host::FakeHost host;
  Catalog catalog{table, host};
};

TEST_F(KernelTypes, BuiltInNamesReadNothing) {
  EXPECT_EQ(catalog.find_type("long unsigned int", {}), table.integer(8, false));
  EXPECT_EQ(catalog.find_type("signed char", {}), table.integer(1, true));
  EXPECT_EQ(catalog.find_type("__be16", {}), table.integer(2, false));
  EXPECT_EQ(catalog.find_type("uint64_t", {}), table.integer(8, false));
  EXPECT_EQ(catalog.find_type("pid_t", {}), table.integer(4, true));
  EXPECT_TRUE(host.reads.empty());
  EXPECT_EQ(catalog.find_type("u24", {}), nullptr);
}

TEST_F(KernelTypes, AnonymousMembersBelongToTheirParent) {
  EXPECT_EQ(layout_text(catalog.find_type("struct qstr", {})),
            "hash@0 uint32; len@4 uint32; hash_len@0 uint64; name@8 uint8 *");
}

TEST_F(KernelTypes, EveryWayToAStructGivesOneType) {
  const Type task = catalog.find_type("struct task_struct", {});
  EXPECT_EQ(task->origin, Origin::kKernel);
  EXPECT_EQ(task->field("parent")->type->element, task);
  EXPECT_TRUE(task->field("comm")->type->is_text);
  EXPECT_EQ(task->field("in_iowait")->bit_offset, 1);
  // Later searches go through the index.
  for (int i = 0; i < 8; ++i) EXPECT_EQ(catalog.find_type("struct task_struct", {}), task);
  EXPECT_EQ(catalog.find_type("union task_struct", {}), nullptr);
}

TEST_F(KernelTypes, PrototypesComeFromVmlinuxAndModules) {
  const Function read = catalog.kernel_function("vfs_read", "").value_or(Function{});
  ASSERT_EQ(read.parameters.size(), 3U);
  EXPECT_EQ(read.parameters[2].name, "count");
  EXPECT_EQ(read.result, table.integer(8, true));

  const Function entry = catalog.raw_tracepoint("kvm_entry", "").value_or(Function{});
  ASSERT_EQ(entry.parameters.size(), 1U);
  EXPECT_EQ(entry.parameters[0].name, "vcpu");
  EXPECT_EQ(entry.parameters[0].type->element, catalog.find_type("struct kvm_vcpu", {}));
  EXPECT_FALSE(catalog.kernel_function("nothing", "").has_value());
}

TEST_F(KernelTypes, EnumeratorsKnowTheirEnum) {
  const Enumerator session = catalog.find_enumerator("PIDTYPE_SID", {}).value_or(Enumerator{});
  EXPECT_EQ(session.value, 3);
  EXPECT_EQ(session.type, catalog.find_type("enum pid_type", {}));
}

TEST(BtfImporter, ReadsTheRarerForms) {
  const std::unique_ptr<btf, decltype(&btf__free)> owner(btf__new_empty(), btf__free);
  btf* types = owner.get();
  const int integer = btf__add_int(types, "int", 4, BTF_INT_SIGNED);
  const int user = btf__add_ptr(types, btf__add_const(types, btf__add_type_tag(types, "user", integer)));
  const int declared = btf__add_ptr(types, btf__add_fwd(types, "head", BTF_FWD_STRUCT));
  const int head = btf__add_struct(types, "head", 4);
  btf__add_field(types, "count", integer, 0, 0);
  const int nameless = btf__add_struct(types, nullptr, 24);
  btf__add_field(types, "from", user, 0, 0);
  btf__add_field(types, "to", declared, 64, 0);
  btf__add_field(types, nullptr, head, 128, 0);
  btf__add_field(types, nullptr, integer, 160, 3);
  btf__add_typedef(types, "link_t", nameless);
  btf__add_enum64(types, "wide", 8, false);
  btf__add_enum64_value(types, "FAR", 1ULL << 40);
  btf__add_enum(types, "narrow", 4);
  btf__add_enum_value(types, "BELOW", -3);

  TypeTable table;
  BtfImporter importer(table, types, nullptr);
  const Type link = importer.find_type("link_t");
  EXPECT_EQ(link->name, "link_t");
  EXPECT_EQ(layout_text(link), "from@0 int32 *; to@8 struct head *; count@16 int32");
  EXPECT_EQ(link->field("from")->type->space, Space::kUser);
  EXPECT_EQ(link->field("to")->type, table.pointer(importer.find_type("struct head")));
  EXPECT_EQ(importer.find_enumerator("FAR").value_or(Enumerator{}).value, 1LL << 40);
  EXPECT_EQ(importer.find_enumerator("BELOW").value_or(Enumerator{}).value, -3);
}

}  // namespace
}  // namespace sonde::types
