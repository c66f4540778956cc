#include <sporadic/internal/suggestion.h>

#include "support/support.h"

namespace sporadic::test {
namespace {

using ::testing::EndsWith;
using ::testing::Not;
using Meanings = std::vector<std::pair<std::string, std::string>>;

TEST(Suggestions, KnowOtherLibrariesOperators) {
  for (const auto& [theirs, ours] : Meanings{{"Relu", "ReLU"},
                                             {"Multiply", "Mul"},
                                             {"matmul", "MatMul"},
                                             {"gspmm", "SpMM"},
                                             {"scatter_add", "UnsortedSegmentSum"},
                                             {"index_select", "Gather"},
                                             {"GatherV2", "Gather"},
                                             {"ConcatV2", "Concat"},
                                             {"tf.nn.log_softmax", "LogSoftmax"},
                                             {"Gahter", "Gather"}}) {
    EXPECT_THAT(Refusal([&] { FindPrimitive(theirs); }),
                EndsWith("did you mean \"" + ours + "\"?"));
  }
}

TEST(Suggestions, KnowOtherNamesOfDTypes) {
  for (const auto& [theirs, ours] : Meanings{{"float", "float32"},
                                             {"double", "float64"},
                                             {"long", "int64"},
                                             {"half", "float16"},
                                             {"str", "string"},
                                             {"torch.int32", "int32"}}) {
    EXPECT_THAT(Refusal([&] { ParseDType(theirs); }), EndsWith("did you mean \"" + ours + "\"?"));
  }
  EXPECT_THAT(Refusal([] { ParseDType("decimal"); }), HasSubstr(R"(; expected "bool", "int8")"));
}

TEST(Suggestions, AreLeftOutIfNothingIsClose) {
  for (const std::string name : {"TopK", "Sort", "Sin", "Cos", "GELU", "Conv2D", "Pad", "", "V2"}) {
    EXPECT_THAT(Refusal([&] { FindPrimitive(name); }), Not(HasSubstr("did you mean")));
  }
  EXPECT_EQ(UnknownName("input", "z", {"x", "y"}), R"(unknown input "z"; expected "x" or "y")");
  EXPECT_EQ(UnknownName("operator", "spmm", {"Add"}), R"(unknown operator "spmm"; expected "Add")");
}

TEST(Suggestions, NameEachOfAFewThatAreEquallyClose) {
  EXPECT_THAT(UnknownName("name", "hop3", {"hop1", "x", "hop2"}), EndsWith(R"("hop1" or "hop2"?)"));
}

TEST(Suggestions, CoverDevices) {
  EXPECT_THAT(Refusal([] { Session(FuncGraph(), {.device = "CPU"}); }),
              EndsWith(R"(did you mean "cpu"?)"));
}

}  // namespace
}  // namespace sporadic::test
