#include <sporadic/conformance.h>

#include <map>

#include "support/support.h"

namespace sporadic::test {
namespace {

std::vector<CaseResult> ResultsOf(const ConformOptions& options) {
  std::vector<CaseResult> results;
  Conform(options, [&](const CaseResult& result) { results.push_back(result); });
  return results;
}

std::vector<int64_t> SizesOfLargeCases(const ConformOptions& options, const std::string& op) {
  std::vector<int64_t> sizes;
  for (const CaseResult& result : ResultsOf(options)) {
    if (result.op == op && result.kind == CaseResult::Kind::kLarge)
      sizes.push_back(result.elements);
  }
  return sizes;
}

TEST(Kit, DrawsAnOperatorsCasesFromTheSeedAlone) {
  const auto alone =
      SizesOfLargeCases({.ops = {"LogicalAnd"}, .seed = 1, .rounds = 1}, "LogicalAnd");
  EXPECT_GT(alone.size(), 50);
  EXPECT_EQ(
      SizesOfLargeCases({.ops = {"LogicalAnd", "IsNan"}, .seed = 1, .rounds = 1}, "LogicalAnd"),
      alone);
  EXPECT_NE(SizesOfLargeCases({.ops = {"LogicalAnd"}, .seed = 2, .rounds = 1}, "LogicalAnd"),
            alone);
}

TEST(Kit, RefusesWhatItCannotJudge) {
  EXPECT_THAT(Refusal([] { ResultsOf({.ops = {"CSRMN"}}); }), HasSubstr("CSRMN"));
  EXPECT_THAT(Refusal([] { ResultsOf({.ops = {"TestAdd"}}); }), HasSubstr("no cases of TestAdd"));
  EXPECT_THAT(Refusal([] { ResultsOf({.paths = {"none"}}); }), HasSubstr("no such file"));
  EXPECT_THAT(Refusal([] { ResultsOf({.ops = {"Neg"}, .session = {.device = "unplugged"}}); }),
              HasSubstr("no card"));
}

TEST(Kit, FailsACaseWhoseDrawIsMalformed) {
  const auto reason = [](const std::string& members) {
    const ScratchFolder folder;
    const std::string inputs = R"("inputs": {"x": {"dtype": "float32", "data": [1, 2]}}, )";
    return RunCases(folder.Write("a.json", R"({"op": "Neg", "cases": [{"name": "c", )" + inputs +
                                               members + "}]}"))
        .at(0)
        .reason;
  };
  const std::string draw = R"("check": "agreement", "draw": {"seed": 1, "values": )";
  EXPECT_EQ(reason(draw + R"("whole", "sizes": [99]})"), "");
  EXPECT_THAT(reason(draw + R"("whole", "sizes": [9, 9]})"), HasSubstr("it has 2 sizes"));
  EXPECT_THAT(reason(draw + R"("whole", "sizes": [-1]})"), HasSubstr("a size is -1"));
  EXPECT_THAT(reason(draw + R"("hole"})"), HasSubstr("hole"));
  EXPECT_THAT(reason(R"("check": "gradient", "error": "")"), HasSubstr("takes neither"));
  EXPECT_THAT(reason(R"("error": "", "at_fault": ["y"])"), HasSubstr("unknown input"));
}

}  // namespace
}  // namespace sporadic::test
