#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

// The kit has no reference for a composite, so these hold the layers against plain loops and laws.

namespace sporadic::test {
namespace {

class Layers : public OperatorTest {
 protected:
  /// A window that moves in some way over some spatial dims.
  struct Geometry {
    /// Calls `visit(tap, position)` for the taps of one window that are not padding.
    void ForEachTap(const Ints& which,
                    const std::function<void(const Ints&, const Ints&)>& visit) const {
      ForEachPosition(window, [&](int64_t /*offset*/, const Ints& tap) {
        Ints at;
        for (size_t d = 0; d < tap.size(); ++d)
          at.push_back(which[d] * sliding.strides[d] + tap[d] * sliding.dilations[d] - before[d]);
        if (IsInside(at, sizes)) visit(tap, at);
      });
    }

    Ints sizes;
    Ints window;
    ops::Sliding sliding;
    Ints before;
    Ints counts;
  };

  Geometry RandomGeometry() {
    Geometry g;
    g.sliding.same = Below(3) == 0;
    for (int64_t dims = 1 + Below(3); dims > 0; --dims) {
      const int64_t size = g.sizes.emplace_back(Below(7));
      const int64_t stride = g.sliding.strides.emplace_back(1 + Below(3));
      const int64_t reach = (g.window.emplace_back(1 + Below(3)) - 1) *
                            g.sliding.dilations.emplace_back(1 + Below(2));
      const Ints padding{Below(3), Below(3)};
      const int64_t end = g.sliding.same ? size : size + padding[0] + padding[1] - reach;
      int64_t count = 0;
      while (count * stride < end) ++count;
      g.counts.push_back(count);
      const int64_t overhang = std::max<int64_t>((count - 1) * stride + reach + 1 - size, 0);
      g.before.push_back(g.sliding.same ? overhang / 2 : padding[0]);
      if (!g.sliding.same) g.sliding.padding = Join(g.sliding.padding, padding);
    }
    return g;
  }

  static Ints Around(int64_t batch, const Ints& spatial, int64_t channels) {
    return Join(Join({batch}, spatial), {channels});
  }

  Dense Fractions(const Ints& shape) {
    return Tabulated(shape, [&](const Ints&) { return static_cast<double>(Below(17) - 8) / 8; });
  }
};

TEST_F(Layers, ConvolutionSumsTheTapsOfItsGroup) {
  for (int round = 0; round < 24; ++round) {
    const Geometry g = RandomGeometry();
    const int64_t groups = 1 + Below(3);
    const int64_t depth = 1 + Below(2);
    const int64_t each = 1 + Below(2);
    const Dense x = Fractions(Around(2, g.sizes, groups * depth));
    const Dense filter = Fractions(Join(g.window, {depth, groups * each}));
    Expect(ops::Convolution(Feed(x), Feed(filter), g.sliding, groups),
           Tabulated(Around(2, g.counts, groups * each), [&](const Ints& at) {
             Exact sum = 0;
             g.ForEachTap(Subrange(at, 1), [&](const Ints& tap, const Ints& position) {
               for (int64_t c = 0; c < depth; ++c)
                 sum += x[Around(at[0], position, at.back() / each * depth + c)] *
                        filter[Join(tap, {c, at.back()})];
             });
             return sum;
           }));
    EXPECT_TRUE(GivesAll(/*is_rounded=*/true)) << round;
  }
}

TEST_F(Layers, PoolPassesOverThePadding) {
  for (int round = 0; round < 24; ++round) {
    const Geometry g = RandomGeometry();
    const bool is_mean = round % 2 == 0;
    const Dense x = Fractions(Around(2, g.sizes, 3));
    Expect(ops::Pool(Feed(x), {g.window, g.sliding, is_mean ? "mean" : "max"}),
           Tabulated(Around(2, g.counts, 3), [&](const Ints& at) {
             double largest = -HUGE_VAL;
             double sum = 0;
             double count = 0;
             g.ForEachTap(Subrange(at, 1), [&](const Ints& /*tap*/, const Ints& position) {
               const double element = x[Around(at[0], position, at.back())].real();
               largest = std::max(largest, element);
               sum += element;
               ++count;
             });
             return is_mean ? sum / std::max(count, 1.0) : largest;
           }));
    EXPECT_TRUE(GivesAll(/*is_rounded=*/true)) << round;
  }
}

TEST_F(Layers, AttentionWeighsTheKeysThatAQuerySees) {
  for (int round = 0; round < 8; ++round) {
    const int64_t queries = 1 + Below(5);
    const int64_t keys = 1 + Below(5);
    const bool causal = round % 2 == 0;
    const Dense query = Fractions({2, 3, queries, 4});
    const Dense key = Fractions({3, keys, 4});
    const Dense value = Fractions({2, 1, keys, 2});
    const Dense mask = RandomBetween({2, 1, Below(2) == 0 ? 1 : queries, keys}, 0, 1);
    Expect(ops::Attention(Feed(query), Feed(key), Feed(value),
                          {.mask = Feed(AsTensor(mask, DType::kBool)), .causal = causal}),
           Tabulated({2, 3, queries, 2}, [&](const Ints& at) {
             Exact sum = 0;
             Exact weights = 0;
             for (int64_t k = 0; k < keys; ++k) {
               if (mask[{at[0], 0, at[2], k}] == 0.0 || (causal && k > at[2])) continue;
               Exact logit = 0;
               for (int64_t e = 0; e < 4; ++e)
                 logit += query[{at[0], at[1], at[2], e}] * key[{at[1], k, e}];
               weights += std::exp(logit / 2.0);
               sum += std::exp(logit / 2.0) * value[{at[0], 0, k, at[3]}];
             }
             return weights == 0.0 ? weights : sum / weights;
           }));
    EXPECT_TRUE(GivesAll(/*is_rounded=*/true)) << round;
  }
}

TEST(RecurrentLayers, TakeNoTimeOverCountlessStepsOfAnEmptyState) {
  constexpr int64_t kSteps = int64_t{1} << 60;
  for (const auto& [batch, width] : {std::pair<int64_t, int64_t>{0, 2}, {2, 0}}) {
    FuncGraph graph;
    const auto zeros = [&](const Shape& shape) {
      return graph.Constant("", Tensor::Zeros(DType::kFloat32, shape));
    };
    const Value x = graph.Input("x", DType::kFloat32, {kUnknown, kUnknown, width});
    const Value weights = zeros({3 * width, width});
    const Value y = ops::GRU(x, zeros({batch, width}), {.w_ih = weights, .w_hh = weights}).y;
    graph.Output("y", y);
    graph.Output("gradient", Gradients(y, {x})[0]);
    const Tensor empty = Tensor::Zeros(DType::kFloat32, {kSteps, batch, width});
    const TensorMap results = Session(graph, {.device = TestedDevice()}).Run({{"x", empty}});
    EXPECT_EQ(results["y"].shape(), empty.shape());
    EXPECT_EQ(results["gradient"].shape(), empty.shape());
  }
}

TEST_F(Layers, ARecurrentRowIgnoresWhatIsPastItsLength) {
  constexpr int64_t kSteps = 9;
  constexpr int64_t kWidth = 5;
  for (const int64_t gates : {1, 3, 4}) {
    for (const bool reverse : {false, true}) {
      const int64_t length = 1 + Below(kSteps - 1);
      const Dense x = Fractions({kSteps, 2, 3});
      const Value h = Feed(Fractions({2, kWidth}));
      ops::Recurrence layer{.w_ih = Feed(Fractions({gates * kWidth, 3})),
                            .w_hh = Feed(Fractions({gates * kWidth, kWidth})),
                            .b_hh = Feed(Fractions({gates * kWidth})),
                            .reverse = reverse};
      const auto run = [&](Value steps) {
        if (gates == 1) return ops::RNN(steps, h, layer);
        return gates == 3 ? ops::GRU(steps, h, layer) : ops::LSTM(steps, h, -h, layer);
      };
      const auto cut = run(Feed(Tabulated({length, 2, 3}, [&](const Ints& at) { return x[at]; })));
      layer.lengths = FeedIndices({length, length});
      const auto padded = run(Feed(
          Tabulated(x.shape, [&](const Ints& at) { return at[0] < length ? x[at] : Exact(NAN); })));
      const Value zeros = Feed(Dense::Filled({kSteps - length, 2, kWidth}));
      Expect(padded.y - ops::Concat({cut.y, zeros}), Dense::Filled({kSteps, 2, kWidth}));
      Expect(padded.h_last - cut.h_last, Dense::Filled({2, kWidth}));
      EXPECT_TRUE(GivesAll(/*is_rounded=*/true)) << gates << " gates";
    }
  }
}

TEST_F(Layers, InferWhatTheyCanOfUnknownDims) {
  const auto input = [&](const Shape& shape) { return Input(DType::kFloat32, shape); };
  const Value image = input({kUnknown, 9, kUnknown, 4});
  EXPECT_EQ(Inferred({ops::Convolution(image, input({3, 3, 4, 6}), {.strides = {2, 2}}),
                      ops::Pool(image, {{2, 2}, {.strides = {2, 2}, .same = true}})}),
            "[?, 4, ?, 6] [?, 5, ?, 4]");
  const auto [y, h, c] = ops::LSTM(input({kUnknown, kUnknown, 3}), input({7, kUnknown}),
                                   input(Shape::Unknown()), {input({8, 3}), input({8, 2})});
  EXPECT_EQ(Inferred({y, h, c}), "[?, 7, 2] [7, 2] [7, 2]");
  EXPECT_EQ(
      Inferred(ops::Attention(input({1, 5, 2}), input({3, kUnknown, 2}), input({kUnknown, 6}))),
      "[3, 5, 6]");
}

}  // namespace
}  // namespace sporadic::test
