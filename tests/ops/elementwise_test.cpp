#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

using OfOne = double (*)(double);
using OfTwo = std::function<double(double, double)>;

/// The smallest shape that both broadcast to.
Ints CommonShape(Ints a, Ints b) {
  if (a.size() < b.size()) a.swap(b);
  for (size_t d = 1; d <= b.size(); ++d) {
    if (a[a.size() - d] == 1) a[a.size() - d] = b[b.size() - d];
  }
  return a;
}

Dense Mapped(Dense x, OfOne function) {
  for (Exact& value : x.values) value = function(value.real());
  return x;
}

Dense Zipped(const Dense& x, const Dense& y, const OfTwo& function) {
  return Tabulated(CommonShape(x.shape, y.shape),
                   [&](const Ints& at) { return function(x[at].real(), y[at].real()); });
}

class Elementwise : public OperatorTest {
 protected:
  /// Either operand may stretch, or both.
  void ForEachPair(DTypeSet dtypes, const std::function<void(const Dense&, const Dense&)>& body) {
    ForEachDense({dtypes, Use::kComputes}, [&](const Dense& x) {
      for (const int64_t variant : Variants(3)) {
        const Dense other = RandomBroadcast(x.shape);
        if (variant == 0) body(x, other);
        if (variant > 0) body(other, variant == 1 ? x : RandomBroadcast(x.shape));
      }
    });
  }
};

TEST_F(Elementwise, ArithmeticBroadcasts) {
  ForEachPair(dtypes::kReal, [&](const Dense& x, const Dense& y) {
    const Value a = Feed(x);
    const Value b = Feed(y);
    Expect(ops::Add(a, b), Zipped(x, y, std::plus()));
    Expect(ops::Sub(a, b), Zipped(x, y, std::minus()));
    Expect(ops::Mul(a, b), Zipped(x, y, std::multiplies()));
    Expect(ops::Maximum(a, b), Zipped(x, y, [](double p, double q) { return std::max(p, q); }));
    Expect(ops::Minimum(a, b), Zipped(x, y, [](double p, double q) { return std::min(p, q); }));
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Elementwise, EachDivisionRoundsItsOwnWay) {
  ForEachPair(dtypes::kReal, [&](const Dense& x, const Dense& y) {
    const Dense divisor = Mapped(y, [](double q) { return q == 0 ? 2 : q; });
    const Value a = Feed(x);
    const Value b = Feed(divisor);
    Expect(ops::Div(a, b),
           Zipped(x, divisor, [&](double p, double q) { return Quotient(p, q).real(); }));
    Expect(ops::FloorDiv(a, b),
           Zipped(x, divisor, [](double p, double q) { return std::floor(p / q); }));
    Expect(ops::FloorMod(a, b),
           Zipped(x, divisor, [](double p, double q) { return p - q * std::floor(p / q); }));
    if (dtypes::kFloat.contains(dtype())) {
      Expect(ops::DivNoNan(a, Feed(y)),
             Zipped(x, y, [](double p, double q) { return q == 0 ? 0 : p / q; }));
    }
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Elementwise, PowersOfIntegersWrap) {
  ForEachDense({dtypes::kReal, Use::kComputes}, [&](const Dense& x) {
    const Dense y = RandomBetween(RandomBroadcast(x.shape).shape, 0, 6);
    EXPECT_TRUE(
        GivesAbout(ops::Pow(Feed(x), Feed(y)),
                   AsTensor(Zipped(x, y, [](double p, double q) { return std::pow(p, q); }))));
  });
}

TEST_F(Elementwise, ComparisonsBroadcast) {
  ForEachPair(dtypes::kReal | DType::kString, [&](const Dense& wide_x, const Dense& wide_y) {
    // Many must be equal. Strings do not show a number's sign.
    const bool is_text = dtype() == DType::kString;
    const Dense x = is_text ? RandomBetween(wide_x.shape, 0, 3) : wide_x;
    const Dense y = is_text || Below(2) == 0 ? RandomBetween(wide_y.shape, 0, 3) : wide_y;
    const Value a = Feed(x);
    const Value b = Feed(y);
    const auto expect = [&](const ops::Binary& op, const OfTwo& holds) {
      Expect(op(a, b), AsTensor(Zipped(x, y, holds), DType::kBool));
    };
    expect(ops::Equal, std::equal_to());
    expect(ops::NotEqual, std::not_equal_to());
    if (!is_text) {
      expect(ops::Less, std::less());
      expect(ops::LessEqual, std::less_equal());
      expect(ops::Greater, std::greater());
      expect(ops::GreaterEqual, std::greater_equal());
    }
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Elementwise, LogicBroadcasts) {
  for (const Ints& shape : {Ints{}, {3, 0}, {3, 37}, {29, 35, 67}}) {
    const Dense x = RandomBetween(shape, 0, 1);
    const Dense y = RandomBetween(RandomBroadcast(shape).shape, 0, 1);
    const auto bools = [](const Dense& z) { return AsTensor(z, DType::kBool); };
    const Value a = Feed(bools(x));
    const Value b = Feed(bools(y));
    Expect(ops::LogicalAnd(a, b), bools(Zipped(x, y, std::multiplies())));
    Expect(ops::LogicalOr(b, a), bools(Zipped(x, y, std::plus())));
    Expect(ops::Equal(a, b), bools(Zipped(x, y, std::equal_to())));
    Expect(ops::LogicalNot(a), bools(Mapped(x, [](double p) { return 1 - p; })));
    EXPECT_TRUE(GivesAll());
  }
}

TEST_F(Elementwise, SignsAndRoundingsAreExact) {
  ForEachDense({dtypes::kReal, Use::kComputes}, [&](const Dense& whole) {
    const bool is_float = dtypes::kFloat.contains(dtype());
    const Dense x =
        is_float ? Mapped(RandomBetween(whole.shape, -14, 14), [](double p) { return p / 4; })
                 : whole;
    const Value a = Feed(x);
    Expect(ops::Neg(a), Mapped(x, [](double p) { return -p; }));
    Expect(ops::Abs(a), Mapped(x, std::fabs));
    Expect(ops::Sign(a), Mapped(x, [](double p) { return p == 0 ? 0 : p / std::abs(p); }));
    Expect(ops::ReLU(a), Mapped(x, [](double p) { return std::max(p, 0.0); }));
    if (is_float) {
      Expect(ops::Floor(a), Mapped(x, std::floor));
      Expect(ops::Ceil(a), Mapped(x, std::ceil));
      Expect(ops::Round(a), Mapped(x, std::nearbyint));
      Expect(ops::LeakyReLU(a, 1.5), Mapped(x, [](double p) { return p > 0 ? p : 1.5 * p; }));
    }
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Elementwise, SelectBroadcastsAllThree) {
  ForEachDense({dtypes::kAll}, [&](const Dense& x) {
    const Dense y = RandomBroadcast(x.shape);
    const Dense z = RandomBroadcast(x.shape);
    const auto expect = [&](const Ints& shape, const Dense& yes, const Dense& no) {
      const Dense condition = RandomBetween(shape, 0, 1);
      Expect(ops::Select(Feed(AsTensor(condition, DType::kBool)), Feed(yes), Feed(no)),
             Tabulated(x.shape, [&](const Ints& at) {
               return Whole(condition[at]) == 1 ? yes[at] : no[at];
             }));
    };
    expect(x.shape, y, z);
    expect(z.shape, x, y);
    expect(y.shape, z, x);
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Elementwise, CastsGoBetweenAllDTypes) {
  ForEachDense({dtypes::kReal, Use::kComputes, Vast::kNone, Rank(1)}, [&](const Dense& x) {
    const Value a = Feed(x);
    const Dense truths = Mapped(x, [](double p) { return p == 0 ? 0.0 : 1; });
    const Dense clamped = Mapped(x, [](double p) { return std::max(p, 0.0); });
    const Value bools = ops::Cast(a, DType::kBool);
    Expect(bools, AsTensor(truths, DType::kBool));
    for (const DType to : Members(dtypes::kReal)) {
      const bool saturates = dtypes::kFloat.contains(dtype()) && dtypes::kUnsigned.contains(to);
      Expect(ops::Cast(a, to), AsTensor(saturates ? clamped : x, to));
      Expect(ops::Cast(bools, to), AsTensor(truths, to));
    }
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Elementwise, NanIsSeenInEveryLane) {
  constexpr int64_t kLength = 67;
  const Dense x = Tabulated({kLength, kLength}, [](const Ints& at) {
    return at[0] == at[1] ? NAN : at[0] == at[1] + 1 ? -HUGE_VAL : 2.0;
  });
  ForEachInstructionSet([&] {
    for (const DType dtype : Members(dtypes::kFloat)) {
      const Value a = Feed(AsTensor(x, dtype));
      const Value one = Feed(Make({1}, dtype, {}));
      const auto expect = [&](Value result, OfOne function) {
        Expect(result, AsTensor(Mapped(x, function), result.abstract().dtype));
      };
      for (const auto& [first, second] : {std::pair(a, one), {one, a}}) {
        expect(ops::Maximum(first, second), [](double p) { return p < 1 ? 1 : p; });
        expect(ops::Minimum(first, second), [](double p) { return p > 1 ? 1 : p; });
      }
      expect(ops::ReLU(a), [](double p) { return p < 0 ? 0 : p; });
      expect(ops::IsNan(a), [](double p) { return std::isnan(p) ? 1.0 : 0; });
      expect(ops::IsFinite(a), [](double p) { return p == 2 ? 1.0 : 0; });
      expect(ops::GreaterEqual(a, one), [](double p) { return p == 2 ? 1.0 : 0; });
      EXPECT_TRUE(GivesAll(/*is_rounded=*/true));
    }
  });
}

/// Floats of every exponent, more of those where the functions curve, and their limits.
std::vector<float> AllSortsOfFloats() {
  std::vector<float> all{INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, -0.0F};
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 65'521)
    all.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  for (int i = -11'000; i <= 11'000; ++i) all.push_back(static_cast<float>(i) / 100);
  for (const float limit : {-1.0F, -0.5F, 1.0F, FLT_MIN, std::log(FLT_MAX), std::log(FLT_MIN)})
    all.insert(all.end(), {std::nextafter(limit, -200.0F), limit, std::nextafter(limit, 200.0F)});
  return all;
}

/// In steps between neighbouring floats.
double Ulps(float got, double exact) {
  const auto want = static_cast<float>(exact);
  if (got == want || (std::isnan(got) && std::isnan(want))) return 0;
  if (!std::isfinite(got) || !std::isfinite(want)) return HUGE_VAL;
  return std::abs(got - exact) / std::ldexp(FLT_EPSILON, std::max(std::ilogb(want), -126));
}

TEST_F(Elementwise, Float32FunctionsAreWithinFourUlpsEverywhere) {
  const std::vector<float> x = AllSortsOfFloats();
  const auto expect = [&](PrimitivePtr primitive, OfOne function) {
    std::vector<double> exact(x.size());
    std::ranges::transform(x, exact.begin(), function);
    ForEachInstructionSet([&] {
      const Tensor result = RunOpAtEveryThreadCount(primitive, {Tensor::Of(x)});
      const std::span got = result.values<float>();
      size_t i = 0;
      while (i < x.size() && Ulps(got[i], exact[i]) <= 4) ++i;
      EXPECT_EQ(i, x.size()) << primitive->name << "(" << x[i] << ") = " << got[i] << " is "
                             << Ulps(got[i], exact[i]) << " ulps from " << exact[i];
    });
  };
  expect(kPrimExp, std::exp);
  expect(kPrimExpm1, std::expm1);
  expect(kPrimLog, std::log);
  expect(kPrimLog1p, std::log1p);
  expect(kPrimSqrt, std::sqrt);
  expect(kPrimErf, std::erf);
  expect(kPrimErfc, std::erfc);
  expect(kPrimTanh, std::tanh);
  expect(kPrimRsqrt, [](double p) { return 1 / std::sqrt(p); });
  expect(kPrimSigmoid, [](double p) { return 1 / (1 + std::exp(-p)); });
  expect(kPrimSoftplus, [](double p) { return p > 99 ? p : std::log1p(std::exp(p)); });
  expect(kPrimElu, [](double p) { return p < 0 ? std::expm1(p) : p; });
}

TEST_F(Elementwise, AnElementHasTheSameBitsAloneAndInABatch) {
  std::vector<float> x{NAN, 1e35F, -0.7F, 1e-40F};  // Their neighbours must not notice them.
  while (x.size() < 37) x.push_back(static_cast<float>(Below(9000)) / 999 - 2);
  for (const PrimitivePtr primitive : {kPrimExp, kPrimLog, kPrimLog1p, kPrimTanh, kPrimSigmoid}) {
    const Tensor batch = RunOp(primitive, {Tensor::Of(x)});
    for (size_t i = 0; i < x.size(); ++i) {
      EXPECT_THAT(RunOp(primitive, {Tensor::Scalar(x[i])}),
                  IsTensor(Tensor::Scalar(batch.values<float>()[i])));
    }
  }
}

TEST_F(Elementwise, RefusalsNameTheFirstBadElement) {
  Dense y = Dense::Filled({300, 400}, 1);
  y[{200, 7}] = y[{299, 399}] = 0;
  const auto fed = [&](DType dtype) { return Feed(AsTensor(y, dtype)); };
  for (const ops::Binary& divide : {ops::Div, ops::FloorDiv, ops::FloorMod}) {
    EXPECT_THAT(RefusalOf([&] { return divide(fed(DType::kInt16), fed(DType::kInt16)); }),
                HasSubstr("element 80007 of y"));
  }
  EXPECT_THAT(RefusalOf([&] { return ops::Assert(fed(DType::kBool), Feed(y), "no zeros"); }),
              ::testing::AllOf(HasSubstr("element 80007 of condition"), HasSubstr("no zeros")));
  y[{200, 7}] = y[{299, 399}] = -3;
  EXPECT_THAT(RefusalOf([&] { return ops::Pow(fed(DType::kInt64), fed(DType::kInt64)); }),
              HasSubstr("element 80007 of y is -3"));
}

TEST_F(Elementwise, InferAllThatIsKnown) {
  const auto sum = [&](const Shape& x, const Shape& y) {
    return Inferred(ops::Add(Input(DType::kInt8, x), Input(DType::kInt8, y)));
  };
  EXPECT_EQ(sum({kUnknown, kUnknown, kUnknown, 4}, {1, 0, 3, kUnknown}), "[?, 0, 3, 4]");
  EXPECT_EQ(sum({kUnknown}, {5, 1}), "[5, ?]");
  EXPECT_EQ(sum(Shape::Unknown(), {2}), "[...]");
  EXPECT_THAT(Refusal([&] { sum({kUnknown, 2}, {3}); }), HasSubstr("(Add)"));
  const Value x = Input(DType::kFloat32, {kUnknown, 1});
  const Value condition = Input(DType::kBool, {2, 1, 3});
  EXPECT_EQ(Inferred({ops::Select(condition, x, x), ops::Assert(condition, x),
                      ops::Cast(x, DType::kBool), ops::Exp(x)}),
            "[2, ?, 3] [?, 1] [?, 1] [?, 1]");
}

}  // namespace
}  // namespace sporadic::test
