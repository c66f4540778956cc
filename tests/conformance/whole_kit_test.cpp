#include <sporadic/conformance.h>

#include <cstdlib>
#include <map>

#include "support/support.h"

namespace sporadic::test {
namespace {

constexpr int kShards = 4;

struct Share {
  std::string device;
  int shard = 0;
};

/// A share of the built-in operators, so that the tests run side by side.
std::vector<std::string> OperatorsOf(int shard) {
  std::vector<std::string> ops;
  int next = 0;
  for (const PrimitivePtr primitive : AllPrimitives()) {
    const bool has_cases = exists(SourcePath("conformance/cases/" + primitive->name + ".json"));
    if (has_cases && next++ % kShards == shard) ops.push_back(primitive->name);
  }
  return ops;
}

std::vector<Share> AllShares() {
  std::vector<Share> shares;
  for (const char* device : {"cpu", "gpu-emulated"}) {
    for (int shard = 0; shard < kShards; ++shard) shares.push_back({device, shard});
  }
  return shares;
}

class WholeKit : public ::testing::TestWithParam<Share> {
 protected:
  /// Expects no failure, and returns the most elements in a large case of each operator that ran.
  static std::map<std::string, int64_t> ExpectPasses(const std::vector<std::string>& ops,
                                                     int rounds) {
    const std::string& device = GetParam().device;
    // Threads in the usual order would hide that one reads what another has yet to write.
    setenv("SPORADIC_EMULATED_ORDER", "descending", 1);
    std::map<std::string, int64_t> most_elements;
    Conform({.ops = ops,
             .session = {.device = device},
             .rounds = rounds,
             .timeout = std::chrono::seconds(200)},
            [&](const CaseResult& result) {
              if (result.verdict == CaseResult::Verdict::kSkipped && device != "cpu") return;
              EXPECT_EQ(result.verdict, CaseResult::Verdict::kPassed)
                  << result.op << " " << result.name << ": " << result.reason << "\n"
                  << result.case_file;
              if (result.kind == CaseResult::Kind::kLarge)
                most_elements[result.op] = std::max(most_elements[result.op], result.elements);
            });
    return most_elements;
  }
};
INSTANTIATE_TEST_SUITE_P(Each, WholeKit, ::testing::ValuesIn(AllShares()), [](const auto& tried) {
  return (tried.param.device == "cpu" ? "Cpu" : "Emulated") + std::to_string(tried.param.shard);
});

TEST_P(WholeKit, PassesWithALargeCaseForEveryOperator) {
  std::vector<std::string> ops = OperatorsOf(GetParam().shard);
  // Under sanitizers, only the first few get large cases.
  if (SPORADIC_IS_SANITIZED) {
    const auto rest = ops.begin() + 3;
    if (GetParam().device == "cpu") ExpectPasses({rest, ops.end()}, 0);
    ops.erase(rest, ops.end());
  }
  std::map<std::string, int64_t> most_elements = ExpectPasses(ops, 1);
  EXPECT_FALSE(most_elements.empty());
  if (GetParam().device != "cpu") return;
  for (const std::string& op : ops) EXPECT_GT(most_elements[op], 30'000) << op;
}

}  // namespace
}  // namespace sporadic::test
