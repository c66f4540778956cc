#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

using CrossEntropy = OperatorTest;

TEST_F(CrossEntropy, NamesTheFirstBadLabel) {
  EXPECT_THAT(RefusalOf([&] {
                return ops::SparseSoftmaxCrossEntropyWithLogits(Feed(Dense::Filled({3, 4})),
                                                                FeedIndices({3, 4, -1}));
              }),
              HasSubstr("labels[1] = 4 is outside [0, 4), the classes of logits"));
}

TEST_F(CrossEntropy, InfersAllThatIsKnown) {
  const Value logits = Input(DType::kFloat32, {kUnknown, 3, 7});
  const Value labels = Input(DType::kFloat32, {2, kUnknown, kUnknown});
  EXPECT_EQ(Inferred({ops::SoftmaxCrossEntropyWithLogits(logits, labels),
                      ops::SigmoidCrossEntropyWithLogits(logits, labels),
                      ops::SparseSoftmaxCrossEntropyWithLogits(logits,
                                                               Input(DType::kInt32, {5, kUnknown})),
                      ops::SparseSoftmaxCrossEntropyWithLogits(Input(DType::kFloat32),
                                                               Input(DType::kInt32, {5}))}),
            "[2, 3] [2, 3, 7] [5, 3] [5]");
}

}  // namespace
}  // namespace sporadic::test
