#include <sporadic/conformance.h>
#include <sporadic/kernel.h>

#include "ops/helpers.h"

namespace sporadic::test {
namespace {

class RecordedCases : public ::testing::TestWithParam<PrimitivePtr> {};
INSTANTIATE_TEST_SUITE_P(Each, RecordedCases, ::testing::ValuesIn(AllPrimitives()),
                         [](const auto& tried) { return tried.param->name; });

/// The runner tries each case with static and with unknown dims, and checks the inferred shapes.
void ExpectAllPass(const std::filesystem::path& file, const std::string& device) {
  const std::vector<CaseResult> results = RunCases(file, {.device = device});
  EXPECT_FALSE(results.empty()) << file;
  for (const CaseResult& result : results) {
    // The CPU has every kernel. Another device may lack some dtypes.
    if (result.verdict == CaseResult::Verdict::kSkipped && device != "cpu") continue;
    EXPECT_EQ(result.verdict, CaseResult::Verdict::kPassed)
        << device << ", " << result.name << ": " << result.reason;
  }
}

TEST_P(RecordedCases, ExistAndPassOnEveryDeviceAndInstructionSet) {
  DeviceMemory(TestedDevice());  // Its plugin registers its kernels.
  std::vector<std::string> devices = DevicesOf(GetParam());
  if (GetParam()->expand != nullptr || devices == std::vector<std::string>{kAnyDevice}) {
    devices = {"cpu", TestedDevice()};
  }
  EXPECT_THAT(devices, ::testing::Contains("cpu"));
  const std::filesystem::path folder = SourcePath("conformance/cases");
  const std::string name = GetParam()->name + ".json";
  for (const std::string& device : devices) {
    const auto run = [&] {
      ExpectAllPass(folder / name, device);
      for (const char* more : {"recorded", "rounding"}) {
        if (exists(folder / more / name)) ExpectAllPass(folder / more / name, device);
      }
    };
    device == "cpu" ? ForEachInstructionSet(run) : run();
  }
}

class VectorisedKernel : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Each, VectorisedKernel,
                         ::testing::Values("SparseSegmentMeanGrad", "SparseSegmentSum",
                                           "SparseSoftmax"),
                         [](const auto& tried) { return tried.param; });

TEST_P(VectorisedKernel, PassesTheKitOnEveryInstructionSet) {
  if (TestedDevice() != "cpu") GTEST_SKIP();
  const ConformOptions options{
      .paths = {SourcePath("conformance/cases") / (GetParam() + std::string(".json"))},
      .rounds = 1,
      .timeout = std::chrono::seconds(100)};
  ForEachInstructionSet([&] {
    int large = 0;
    Conform(options, [&](const CaseResult& result) {
      EXPECT_EQ(result.verdict, CaseResult::Verdict::kPassed)
          << result.name << ": " << result.reason;
      large += result.held_against == "reference" ? 1 : 0;
    });
    EXPECT_GT(large, 100);
  });
}

}  // namespace
}  // namespace sporadic::test
