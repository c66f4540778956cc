#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

class CrossEntropy : public OperatorTest {
 protected:
  static constexpr Sweep kLogits{
      .dtypes = dtypes::kFloat, .use = Use::kComputes, .ranks = {.min = 1}};

  static Ints LinesOf(const Dense& x) { return Subrange(x.shape, 0, std::ssize(x.shape) - 1); }

  /// `-LogSoftmax`, for logits that cannot overflow.
  static Dense Surprises(Dense x) {
    const auto width = static_cast<size_t>(x.shape.back());
    for (size_t first = 0; first < x.values.size(); first += width) {
      const auto line = std::span(x.values).subspan(first, width);
      double sum = 0;
      for (const Exact logit : line) sum += std::exp(logit.real());
      for (Exact& logit : line) logit = std::log(sum) - logit;
    }
    return x;
  }
};

TEST_F(CrossEntropy, OfSoftmaxWeighsEachClassByItsLabel) {
  ForEachDense(kLogits, [&](const Dense& logits) {
    // Labels that sum to about 1 keep the loss within the range of float16.
    Dense labels = RandomBetween(logits.shape, 0, 2);
    for (Exact& label : labels.values)
      label /= static_cast<double>(std::bit_ceil<uint64_t>(logits.shape.back()));
    const Dense surprises = Surprises(logits);
    Dense expected = Dense::Filled(LinesOf(logits));
    for (size_t i = 0; i < labels.values.size(); ++i)
      expected.values[i / logits.shape.back()] += labels.values[i] * surprises.values[i];
    EXPECT_TRUE(GivesAbout(ops::SoftmaxCrossEntropyWithLogits(Feed(logits), Feed(labels)),
                           AsTensor(expected)));
  });
}

TEST_F(CrossEntropy, OfSparseSoftmaxPicksTheLabelledClass) {
  ForEachDense(kLogits, [&](const Dense& logits) {
    if (logits.shape.back() == 0) return;
    const Dense labels = RandomBetween(LinesOf(logits), 0, logits.shape.back() - 1);
    const Dense surprises = Surprises(logits);
    const Dense expected = Tabulated(
        labels.shape, [&](const Ints& at) { return surprises[Join(at, {Whole(labels[at])})]; });
    EXPECT_TRUE(GivesAbout(
        ops::SparseSoftmaxCrossEntropyWithLogits(Feed(logits), Feed(AsTensor(labels, index()))),
        AsTensor(expected)));
  });
}

TEST_F(CrossEntropy, OfSigmoidIsThatOfTwoClasses) {
  ForEachDense({dtypes::kFloat, Use::kComputes}, [&](const Dense& logits) {
    Dense labels = RandomBetween(logits.shape, 0, 4);
    for (Exact& label : labels.values) label /= 4;
    const Dense expected = Tabulated(logits.shape, [&](const Ints& at) {
      const double yes = 1 / (1 + std::exp(-logits[at].real()));
      return -labels[at] * std::log(yes) - (1.0 - labels[at]) * std::log(1 - yes);
    });
    EXPECT_TRUE(GivesAbout(ops::SigmoidCrossEntropyWithLogits(Feed(logits), Feed(labels)),
                           AsTensor(expected)));
  });
}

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
