#include "probe/host/device_list.hpp"
#include "report/exports.hpp"
#include "rules/judge.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

constexpr const char* kToolkits = "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v";

Machine without_conda(const std::string& gpu, const std::string& python) {
  Machine machine = described({gpu}, "536.23", "windows10");
  machine.installers.clear();
  machine.pythons = {
      {.path = "C:/py/python.exe", .version = Version(python), .can_make_venv = true}};
  return machine;
}

void install(Machine& machine, const std::string& cuda, const std::string& cudnn) {
  machine.toolkits.push_back({"cuda", Version(cuda), kToolkits + cuda});
  machine.libraries.push_back({"cudnn", Version(cudnn), kToolkits + cuda + "/bin/cudnn64.dll"});
}

bool is_blocked(const Plan& plan) {
  return std::ranges::any_of(plan.steps, &Step::blocks_install);
}

TEST(WindowsPlans, WithoutCondaAllComesFromPip) {
  const Plan plan = planned("tensorflow", without_conda("RTX 4090", "3.10.11"));
  EXPECT_FALSE(is_blocked(plan)) << script(plan);
  EXPECT_EQ(plan.python, "/env/Scripts/python.exe");
  EXPECT_THAT(script(plan), AllOf(HasSubstr("tensorflow==2.10"), HasSubstr("nvidia-cudnn-cu11"),
                                  HasSubstr("nvidia-cusolver-cu11"), Not(HasSubstr("conda"))));
  EXPECT_TRUE(std::ranges::none_of(plan.steps, &Step::is<action::Link>));
}

TEST(WindowsPlans, TheStoresPythonIsNoBase) {
  Machine machine = without_conda("RTX 4090", "3.10.11");
  machine.pythons[0].packaged = true;
  EXPECT_TRUE(is_blocked(planned("tensorflow", machine)));
}

TEST(WindowsPlans, WhatWasInstalledByHandUnblocksThem) {
  for (const auto& [release, python, cuda, cudnn] :
       {std::array{"1.12", "3.6", "9.0", "7.6.5"}, std::array{"2.4", "3.8", "11.0", "8.0.5"}}) {
    Machine machine = without_conda("GTX 1080", python);
    EXPECT_TRUE(is_blocked(planned(std::string("tensorflow==") + release, machine)));
    install(machine, cuda, cudnn);
    const Plan plan = planned(std::string("tensorflow==") + release, machine);
    EXPECT_FALSE(is_blocked(plan)) << script(plan);
    EXPECT_THAT(script(plan), HasSubstr(fmt::format("{}{}/bin\n", kToolkits, cuda)));
  }
}

TEST(WindowsPlans, AnInstalledToolkitTooOldForTheGpuIsPassedOver) {
  Machine machine = without_conda("H100", "3.10");
  install(machine, "11.2", "8.1.1");
  EXPECT_EQ(planned("tensorflow", machine).version_of("cuda"), Version("11.8"));
}

TEST(WindowsPlans, APrefixTooLongForPipIsRefused) {
  Machine machine = without_conda("RTX 4090", "3.10");
  machine.host.short_paths = true;
  resolve::Request request = asked({"tensorflow"});
  EXPECT_THAT(causes(planned(request, machine).findings), IsEmpty());
  request.prefix = "C:/" + std::string(90, 'x');
  EXPECT_THAT(causes(planned(request, machine).findings), ElementsAre("folder-unusable"));
}

TEST(WindowsPlans, CondasOldPythonFindsItsDllsBeforePipRuns) {
  const std::string text = script(planned("tensorflow==2.1", described({"T4"}, "", "windows10")));
  EXPECT_LT(text.find("gpuready.pth"), text.find("-m pip"));
}

TEST(WindowsPlans, TheExportIsAscii) {
  resolve::Request request = asked({"tensorflow", "./пакет’"});
  request.prefix = "C:/Пользователи/env";
  const Plan plan = planned(request, without_conda("RTX 4090", "3.10"));
  EXPECT_THAT(value(report::export_plan(plan, "ps1")), testing::Each(testing::Gt(0)));
}

TEST(WindowsDrivers, HaveNumbersOfTheirOwn) {
  EXPECT_EQ(described({"GTX 1080"}, "418.81", "linux").driver.cuda, Version("10.1"));
  EXPECT_EQ(described({"GTX 1080"}, "418.81", "windows10").driver.cuda, Version("10.0"));
  EXPECT_EQ(real_facts().driver_for_cuda(Version("10.1"), {.os = "windows"}), Version("418.96"));
}

Machine with_device(const os::PciDevice& card) {
  const os::PciDevice audio{.ids = {R"(PCI\VEN_10DE&DEV_1AEF&CC_0403)"}};
  const auto list = probe::read_device_list({audio, card}, real_facts());
  return {.host = {.os = "windows"}, .gpus = list.gpus, .driver = {.version = list.driver}};
}

TEST(DeviceList, NamesACardWithoutItsDriver) {
  os::PciDevice card{.ids = {R"(PCI\VEN_10DE&DEV_2204&REV_A1)", R"(PCI\VEN_10DE&CC_0300)"},
                     .service = "BasicDisplay",
                     .driver_version = "10.0.19041.1"};
  const Machine bare = with_device(card);
  ASSERT_EQ(bare.gpus.size(), 1);
  EXPECT_EQ(bare.gpus[0].capability, Version("8.6"));
  EXPECT_FALSE(bare.driver.version.known());
  const Findings findings = rules::judge_machine(bare, real_facts());
  ASSERT_THAT(causes(findings), ElementsAre("driver-not-loaded"));
  EXPECT_THAT(
      join(lines_of(findings[0].fix), " ") + join(findings[0].evidence, " "),
      AllOf(HasSubstr("nvidia.com/drivers"), Not(HasSubstr("sudo")), Not(HasSubstr("module"))));

  card.service = "nvlddmkm";
  card.driver_version = "32.0.15.180";
  card.problem = 22;
  EXPECT_EQ(with_device(card).driver.version.str(), "501.80");
  EXPECT_THAT(causes(rules::judge_machine(with_device(card), real_facts())),
              ElementsAre("gpu-switched-off"));
}

}  // namespace
}  // namespace gpuready
