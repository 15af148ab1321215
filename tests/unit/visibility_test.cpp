// CUDA_VISIBLE_DEVICES on a machine whose driver was not asked about that value.

#include "model/visibility.hpp"

#include "model/cluster.hpp"
#include "model/json.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

Machine with_uuids(const Strings& uuids) {
  Machine machine;
  for (const auto& uuid : uuids) {
    machine.gpus.push_back({.source = "driver", .uuid = uuid});
  }
  return machine;
}

Machine with_mig(const std::string& mark = "") {
  Machine machine = with_uuids({"MIG-11" + mark});
  machine.driver.mig_cards = {
      {"A100",
       "GPU-aa11" + mark,
       {{"MIG-11" + mark, "MIG-GPU-aa11/1/0"}, {"MIG-22" + mark, "MIG-GPU-aa11/2/0"}}}};
  return machine;
}

std::vector<size_t> shown_by(const Machine& machine, const std::string& setting) {
  return visible_gpus(machine, {{kVisibleDevices, setting}});
}

TEST(VisibleGpus, FollowCudasRules) {
  const Machine machine = with_uuids({"GPU-aa11", "GPU-ab22", "GPU-cc33"});
  EXPECT_THAT(visible_gpus(machine, {}), ElementsAre(0, 1, 2));
  EXPECT_THAT(shown_by(machine, "2, 0"), ElementsAre(2, 0));
  EXPECT_THAT(shown_by(machine, "1,-1,1"), ElementsAre(1));
  EXPECT_THAT(shown_by(machine, "GPU-ab,GPU-c"), ElementsAre(1, 2));
  EXPECT_THAT(shown_by(machine, "GPU-ab,0"), ElementsAre(1));
  for (const char* nothing : {"", "-1", "3", "all", "GPU-a", "0,0", "0,1,00", "GPU-c,GPU-cc33",
                              "MIG-nonexistent", "MIG-11"}) {
    EXPECT_THAT(shown_by(machine, nothing), IsEmpty()) << nothing;
  }
}

TEST(VisibleGpus, AreMigInstancesInEitherForm) {
  for (const char* one :
       {"0", "MIG-11", "MIG-22", "MIG-22,MIG-11", "GPU-aa", "MIG-GPU-aa11/2/0", "MIG-GPU-aa/1/0"}) {
    EXPECT_THAT(shown_by(with_mig(), one), ElementsAre(0)) << one;
  }
  for (const char* nothing : {"MIG-33", "MIG-GPU-aa11/3/0", "MIG-GPU-aa11", "MIG-11,MIG-11"}) {
    EXPECT_THAT(shown_by(with_mig(), nothing), IsEmpty()) << nothing;
  }
}

TEST(VisibleGpus, KeepTheInstanceOfAMachineSavedWithoutNvmlsList) {
  Machine machine = with_uuids({"GPU-aa11"});
  machine.gpus[0].name = "NVIDIA A100-SXM4-40GB MIG 1g.5gb";
  EXPECT_THAT(shown_by(machine, "MIG-22"), ElementsAre(0));
  EXPECT_THAT(shown_by(machine, "MIG-nonexistent"), IsEmpty());
}

TEST(VisibleGpus, AreWhatTheDriverSaidOfThatValueAlone) {
  Machine machine = with_uuids({"GPU-aa11", "GPU-ab22"});
  machine.driver.selection = {"0", {1}};
  EXPECT_THAT(shown_by(machine, "0"), ElementsAre(1));
  EXPECT_THAT(shown_by(machine, "0,1"), ElementsAre(0, 1));
}

TEST(VisibleGpus, OfASavedMachineMustExist) {
  EXPECT_THAT(error_of(parse_machine(
                  R"({"schema": 1, "host": {}, "driver": {"selection": {"gpus": [0]}}})", {})),
              HasSubstr("selection"));
}

TEST(VisibleGpus, DoNotSetNodesApartByTheirIds) {
  std::vector<Machine> nodes{with_mig("a"), with_mig("b")};
  nodes[0].driver.selection = {"MIG-11a", {0}};
  nodes[1].driver.selection = {"MIG-11b", {0}};
  EXPECT_EQ(group_alike(nodes).size(), 1);
}

}  // namespace
}  // namespace gpuready
