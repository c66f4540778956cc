#include <algorithm>
#include <cmath>
#include <random>

#include "ops/gradient_check.h"
#include "ops/helpers.h"
#include "support/recorded.h"

// Every operator's gradient rule, on the structures and attributes of its conformance cases.

namespace sporadic::test {
namespace {

template <class Def>
bool MayBeFloat(const Def& def) {
  return def.type.allowed.contains(DType::kFloat32) || def.type.allowed.contains(DType::kFloat64);
}

TEST(GradientRules, EveryOperatorFromFloatsToFloatsHasOneOrSaysWhyNot) {
  for (const PrimitivePtr primitive : AllPrimitives()) {
    const bool is_real = std::ranges::any_of(primitive->inputs, MayBeFloat<InputDef>) &&
                         std::ranges::any_of(primitive->outputs, MayBeFloat<OutputDef>);
    const bool has_rule = primitive->gradient != nullptr;
    if (primitive->expand != nullptr && !has_rule) continue;  // It has that of its expansion.
    const bool has_reason = !primitive->no_gradient.empty();
    EXPECT_TRUE(is_real ? has_rule != has_reason : !has_rule) << primitive->name;
  }
}

std::vector<PrimitivePtr> PrimitivesWithRules() {
  std::vector<PrimitivePtr> all = AllPrimitives();
  std::erase_if(all, [](PrimitivePtr primitive) {
    return primitive->gradient == nullptr &&
           (primitive->expand == nullptr || !primitive->no_gradient.empty() ||
            std::ranges::none_of(primitive->outputs, MayBeFloat<OutputDef>));
  });
  return all;
}

/// The range of magnitudes for an input, and whether it may be negative.
struct Domain {
  double low = 0.25;
  double high = 2;
  bool is_signed = true;
};

Domain DomainOf(const Primitive& primitive, const InputDef& def) {
  const std::set<std::string_view> on_positives{"EigenLog", "Log", "Log1p", "Sqrt",
                                                "Rsqrt",    "Pow", "Range"};
  if (primitive.name == "Range" && def.name == "limit") return {5, 9, false};
  if (def.name == "rate") return {0.25, 0.75, false};
  return {.is_signed = !on_positives.contains(primitive.name) && def.name != "weights"};
}

/// `call` with fresh float64 numbers wherever they may be. Those are almost never at a kink.
/// `is_coarse` makes them few enough bits for any float dtype.
Differentiable WithRandomNumbers(PrimitivePtr primitive, RecordedCall call, bool is_coarse) {
  std::mt19937 random(call.name.size());
  Differentiable function;
  std::vector<size_t> owners;
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    const InputDef& def = primitive->inputs[index];
    const auto [low, high, is_signed] = DomainOf(*primitive, def);
    for (Tensor tensor : call.inputs[index]) {
      if (MayBeFloat(def)) {
        // The signs of these decide which ids are dropped, and those may be invalid.
        const bool keeps_signs = primitive == kPrimSafeEmbeddingLookup && def.name == "weights";
        tensor = keeps_signs ? std::get<Tensor>(ConvertTensor(tensor, {.dtype = DType::kFloat64}))
                             : Tensor::Zeros(DType::kFloat64, tensor.shape());
        for (double& x : tensor.mutable_values<double>()) {
          const bool was_positive = x > 0;
          x = std::uniform_real_distribution(low, high)(random);
          if (is_coarse) x = std::round(x * 8) / 8;
          if (keeps_signs ? !was_positive : is_signed && random() % 2 == 0) x = -x;
        }
      }
      if (def.resource) function.variables.insert(owners.size());
      function.inputs.push_back(tensor);
      owners.push_back(index);
    }
  }
  if (primitive == kPrimCast) call.attrs["dtype"] = "float64";
  function.build = [=](const std::vector<Value>& values) {
    std::vector<Argument> arguments(primitive->inputs.size());
    for (size_t i = 0; i < values.size(); ++i) arguments[owners[i]].push_back(values[i]);
    const CNode& node = values[0].graph().Apply(primitive, arguments, call.attrs, {.name = "n"});
    std::vector<Value> results;
    for (size_t index = 0; index < node.outputs.size(); ++index)
      std::ranges::copy(node.list(index), std::back_inserter(results));
    return results;
  };
  return function;
}

class GradientRule : public ::testing::TestWithParam<PrimitivePtr> {};
INSTANTIATE_TEST_SUITE_P(Each, GradientRule, ::testing::ValuesIn(PrimitivesWithRules()),
                         [](const auto& tried) { return tried.param->name; });

TEST_P(GradientRule, MatchesCentralDifferences) {
  for (const char* folder : {"conformance/cases", "conformance/cases/recorded"}) {
    const std::vector<RecordedCall> calls = ValidCalls(GetParam(), folder);
    EXPECT_FALSE(calls.empty());
    for (const RecordedCall& call : calls) {
      SCOPED_TRACE(call.name);
      EXPECT_NO_THROW(ExpectGradientsMatchDifferences(WithRandomNumbers(GetParam(), call, false)));
    }
  }
}

TEST_P(GradientRule, HoldsInEveryFloatDType) {
  for (const DType dtype : Members(dtypes::kFloat - DType::kFloat64)) {
    const auto takes = [&](const InputDef& def) {
      return !MayBeFloat(def) || def.type.allowed.contains(dtype);
    };
    if (!std::ranges::all_of(GetParam()->inputs, takes)) continue;
    for (const RecordedCall& call : ValidCalls(GetParam(), "conformance/cases/recorded")) {
      SCOPED_TRACE(call.name);
      EXPECT_NO_THROW(
          ExpectGradientsSurviveRounding(WithRandomNumbers(GetParam(), call, true), dtype));
    }
  }
}

}  // namespace
}  // namespace sporadic::test
