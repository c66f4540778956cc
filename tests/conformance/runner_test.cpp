#include <sporadic/conformance.h>
#include <sporadic/kernel.h>

#include <cmath>

#include "support/support.h"

namespace sporadic::test {
namespace {

using enum CaseResult::Verdict;

std::string Ints(const std::string& data) { return R"({"dtype": "int64", "data": )" + data + "}"; }

CaseResult Judge(const std::string& op, const std::string& members,
                 const std::string& device = "cpu") {
  const ScratchFolder folder;
  folder.Write("case.json",
               R"({"op": ")" + op + R"(", "cases": [{"name": "c", )" + members + "}]}");
  return RunCases(folder.path(), {.device = device}).at(0);
}

std::string AddInputs(const std::string& x) {
  return R"("inputs": {"x": )" + Ints(x) + R"(, "y": )" + Ints("[2]") + "}, ";
}
std::string Sum(const std::string& sum) { return R"("outputs": {"sum": )" + Ints(sum) + "}"; }

TEST(Conformance, PassesOnlyTheRightResult) {
  EXPECT_EQ(Judge("TestAdd", AddInputs("[1]") + Sum("[3]")).verdict, kPassed);
  const CaseResult wrong = Judge("TestAdd", AddInputs("[1]") + Sum("[4]"));
  EXPECT_EQ(wrong.verdict, kFailed);
  EXPECT_THAT(wrong.reason, HasSubstr("sum: element [0] is 3; expected 4"));
  EXPECT_EQ(Judge("TestAdd", AddInputs("[1]") + Sum("3")).verdict, kFailed);
  EXPECT_EQ(Judge("TestAdd", AddInputs("[-1]") + Sum("[1]")).verdict, kFailed);
}

TEST(Conformance, PassesARefusalOnlyIfItIsTheOperators) {
  EXPECT_EQ(Judge("TestAdd", AddInputs("[-1]") + R"("error": "")").verdict, kPassed);
  EXPECT_THAT(Judge("TestAdd", AddInputs("[1]") + R"("error": "")").reason,
              HasSubstr("must be refused"));
  EXPECT_THAT(Judge("TestAdd", AddInputs("[0.5]") + R"("error": "")").reason,
              HasSubstr("malformed"));
}

/// Judges a kernel that orders a star, whose hub is node 0, as `answer`. The latest kernel wins.
CaseResult JudgeOrdering(const std::vector<int32_t>& answer) {
  const KernelRegistration registration(
      kPrimSparseMatrixOrderingAMD, "cpu",
      MakeKernel([answer](KernelContext& context) { context.SetOutput(0, Tensor::Of(answer)); }));
  return Judge("SparseMatrixOrderingAMD",
               R"("check": "ordering", "inputs": {"x_dense_shape": )" + Ints("[4, 4]") +
                   R"(, "x_batch_pointers": )" + Ints("[0, 3]") + R"(, "x_row_pointers": )" +
                   Ints("[0, 3, 3, 3, 3]") + R"(, "x_col_indices": )" + Ints("[1, 2, 3]") +
                   R"(, "x_values": {"dtype": "float32", "data": [1, 1, 1]}},
                   "outputs": {"y": {"dtype": "int32", "data": [1, 2, 3, 0]}})");
}

TEST(Conformance, JudgesAnOrderingByItsFill) {
  EXPECT_EQ(JudgeOrdering({3, 1, 0, 2}).verdict, kPassed);
  EXPECT_THAT(JudgeOrdering({0, 1, 2, 3}).reason,
              HasSubstr("has 10 nonzeros; expected at most 1.15 times 7"));
  EXPECT_THAT(JudgeOrdering({1, 2, 2, 0}).reason, HasSubstr("no permutation"));
  EXPECT_THAT(JudgeOrdering({1, 2, 3, 4}).reason, HasSubstr("no permutation"));
}

TEST(Conformance, DoesNotTakeABrokenKernelForARefusal) {
  const CaseResult result =
      Judge("TestBucket",
            R"("attrs": {"count": 1}, "error": "", "inputs": {"x": )" + Ints("[1]") + "}", "mock");
  EXPECT_EQ(result.verdict, kFailed);
  EXPECT_THAT(result.reason, HasSubstr("the kernel did not give buckets"));
}

TEST(Conformance, ChecksListsAndVariables) {
  const std::string split = R"("attrs": {"count": 2}, "inputs": {"x": )" + Ints("[1, 2]") +
                            R"(}, "outputs": {"total": )" + Ints("2") + R"(, "buckets": [)" +
                            Ints("[2]");
  EXPECT_EQ(Judge("TestBucket", split + ", " + Ints("[1]") + "]}").verdict, kPassed);
  EXPECT_THAT(Judge("TestBucket", split + "]}").reason, HasSubstr("has 2 tensors; expected 1"));
  const std::string update = R"("inputs": {"resource": )" + Ints("[1]") + R"(, "step": )" +
                             Ints("[2]") + R"(}, "outputs": {"resource": )";
  EXPECT_EQ(Judge("TestAccumulate", update + Ints("[3]") + "}").verdict, kPassed);
  EXPECT_EQ(Judge("TestAccumulate", update + Ints("[1]") + "}").verdict, kFailed);
}

TEST(Conformance, SkipsWhatHasNoKernelRatherThanFallBack) {
  EXPECT_EQ(Judge("TestAdd", AddInputs("[1]") + Sum("[3]"), "mock").verdict, kSkipped);
  EXPECT_EQ(Judge("Unheard", R"("error": "")").verdict, kSkipped);
}

TEST(Conformance, FailsABrokenFileAndRefusesAnAbsentOne) {
  const ScratchFolder folder;
  EXPECT_EQ(RunCases(folder.Write("a.json", "{")).at(0).verdict, kFailed);
  EXPECT_THAT(Refusal([&] { RunCases(folder / "none"); }), HasSubstr("no such file"));
}

TEST(Mismatch, AppliesTheToleranceOfTheDType) {
  const auto differ = []<class T>(T got, T want) {
    return Mismatch(Tensor::Scalar(got), Tensor::Scalar(want)).has_value();
  };
  EXPECT_FALSE(differ(100.009F, 100.0F));
  EXPECT_TRUE(differ(100.011F, 100.0F));
  EXPECT_TRUE(differ(1 + 2e-10, 1.0));
  EXPECT_FALSE(differ(BFloat16(103), BFloat16(100)));
  EXPECT_TRUE(differ(Float16(103), Float16(100)));
  EXPECT_FALSE(differ(NAN, NAN));
  EXPECT_TRUE(differ(NAN, 1.0F));
  EXPECT_TRUE(differ(1e38F, INFINITY));
  EXPECT_FALSE(differ(std::complex(1000.0F, 0.05F), std::complex(1000.0F, 0.0F)));
  EXPECT_TRUE(differ(INT64_MAX, INT64_MAX - 1));
}

}  // namespace
}  // namespace sporadic::test
