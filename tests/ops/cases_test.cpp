#include <sporadic/conformance.h>

#include "ops/helpers.h"

namespace sporadic::test {
namespace {

class RecordedCases : public ::testing::TestWithParam<PrimitivePtr> {};
INSTANTIATE_TEST_SUITE_P(Each, RecordedCases, ::testing::ValuesIn(AllPrimitives()),
                         [](const auto& tried) { return tried.param->name; });

TEST_P(RecordedCases, ExistAndPassOnEveryInstructionSet) {
  ForEachInstructionSet([] {
    const auto results = RunCases(SourcePath("conformance/cases/" + GetParam()->name + ".json"));
    EXPECT_FALSE(results.empty());
    for (const CaseResult& result : results) {
      EXPECT_EQ(result.verdict, CaseResult::Verdict::kPassed)
          << result.name << ": " << result.reason;
    }
  });
}

}  // namespace
}  // namespace sporadic::test
