#include "ops/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace sporadic::test {
namespace {

using Doubles = std::vector<double>;

enum class Knowledge : uint8_t { kShapes, kRanks, kNothing };

bool HoldsFloats(const Tensor& tensor) { return dtypes::kFloat.contains(tensor.dtype()); }

Tensor InDType(const Tensor& tensor, DType dtype) {
  return std::get<Tensor>(ConvertTensor(tensor, {.dtype = dtype}));
}

Doubles DoublesOf(const Tensor& tensor) {
  const Tensor wide = InDType(tensor, DType::kFloat64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

/// The graph of a loss that weighs each element of the function's results differently.
class WeighedLoss {
 public:
  WeighedLoss(const Differentiable& function, Knowledge knowledge) : function_(&function) {
    std::vector<Value> values;
    for (const Tensor& tensor : function.inputs) {
      values.push_back(Declare(values.size(), tensor, knowledge));
      if (HoldsFloats(tensor)) sources.push_back(values.back());
    }
    const auto number = [&](double x) { return graph.Constant("", Tensor::Scalar(x)); };
    loss = number(0);
    int phase = 0;
    for (const Value result : function.build(values)) {
      if (!dtypes::kFloat.contains(result.abstract().dtype)) continue;
      const Value flat = ops::Reshape(ops::Cast(result, DType::kFloat64),
                                      graph.Constant("", Tensor::Of<int64_t>({-1})));
      const Value ones = ops::BroadcastTo(number(1), ops::TensorShape(flat));
      const Value steps = ops::Mul(ops::Add(ops::CumSum(ones), number(++phase)), number(1.375));
      const Value weights = ops::Sub(ops::FloorMod(steps, number(3.625)), number(1.3125));
      // An empty reduction's NaN or extreme would drown all differences.
      const Value ordinary = ops::Select(ops::Less(ops::Abs(flat), number(6e4)), flat, number(0));
      loss = ops::Add(loss, ops::ReduceSum(ops::Mul(ordinary, weights)));
    }
    graph.Output("loss", loss);
  }

  /// Each run starts from `state`, and so draws the same random numbers.
  TensorMap Run(Session& session, const TensorMap& state, const std::vector<Tensor>& inputs) const {
    session.SetState(state);
    TensorMap feeds;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto* parameter = graph.Find(NameOf(i))->as<Parameter>();
      if (parameter == nullptr) continue;
      parameter->is_variable() ? session.SetState({{NameOf(i), inputs[i]}})
                               : feeds.Add(NameOf(i), inputs[i]);
    }
    return session.Run(feeds);
  }

  FuncGraph graph;
  Value loss;
  std::vector<Value> sources;

 private:
  static std::string NameOf(size_t input) { return "x" + std::to_string(input); }

  Value Declare(size_t i, const Tensor& tensor, Knowledge knowledge) {
    if (function_->variables.contains(i)) return graph.Variable(NameOf(i), tensor);
    if (knowledge == Knowledge::kShapes) {
      return HoldsFloats(tensor) ? graph.Input(NameOf(i), tensor.dtype(), tensor.shape())
                                 : graph.Constant(NameOf(i), tensor);
    }
    return graph.Input(NameOf(i), tensor.dtype(),
                       Shape::Unknown(knowledge == Knowledge::kRanks ? tensor.rank() : kUnknown));
  }

  const Differentiable* function_;
};

Doubles Scattered(const Tensor& values, const Tensor& rows, const Shape& shape) {
  const auto named = rows.values<int64_t>();
  EXPECT_EQ(std::set(named.begin(), named.end()).size(), named.size()) << "A row is repeated.";
  Doubles dense(shape.size());
  const Doubles given = DoublesOf(values);
  const int64_t width = shape[0] == 0 ? 0 : shape.size() / shape[0];
  EXPECT_EQ(values.size(), rows.size() * width);
  for (int64_t k = 0; k < values.size(); ++k)
    dense.at(named[k / width] * width + k % width) = given[k];
  return dense;
}

/// For each float input, from the tested device.
std::vector<Doubles> GradientsOf(const Differentiable& function, const TensorMap& streams,
                                 Knowledge knowledge, bool by_rows) {
  WeighedLoss model(function, knowledge);
  std::vector<Gradient> gradients;
  if (by_rows) {
    gradients = RowSparseGradients(model.loss, model.sources);
  } else {
    for (const Value dense : Gradients(model.loss, model.sources)) gradients.push_back({dense});
  }
  for (size_t k = 0; k < gradients.size(); ++k) {
    model.graph.Output("values" + std::to_string(k), gradients[k].values);
    if (gradients[k].rows.defined())
      model.graph.Output("rows" + std::to_string(k), gradients[k].rows);
  }
  SessionOptions options = TestedOptions();
  options.fallback = std::ranges::count(function.inputs, DType::kString, &Tensor::dtype) > 0;
  Session session(model.graph, options);
  const TensorMap outputs = model.Run(session, streams, function.inputs);

  std::vector<Doubles> all;
  for (const Tensor& input : function.inputs) {
    if (!HoldsFloats(input)) continue;
    const std::string k = std::to_string(all.size());
    const Tensor& values = outputs["values" + k];
    EXPECT_EQ(values.dtype(), input.dtype());
    if (gradients[all.size()].rows.defined()) {
      all.push_back(Scattered(values, outputs["rows" + k], input.shape()));
    } else {
      EXPECT_EQ(values.shape(), input.shape());
      all.push_back(DoublesOf(values));
    }
  }
  return all;
}

/// The state of the function's random streams, which may be unseeded.
TensorMap StreamsOf(const Session& session) {
  TensorMap streams;
  for (const auto& [name, tensor] : session.state()) {
    if (session.graph().Find(name)->as<CNode>() != nullptr) streams.Add(name, tensor);
  }
  return streams;
}

/// Some single elements, and one random mix of all.
std::vector<Doubles> DirectionsFor(int64_t size) {
  constexpr int64_t kMostElements = 16;
  std::vector<Doubles> directions(1, Doubles(size));
  std::mt19937 random(size);
  for (double& step : directions[0]) step = std::uniform_real_distribution(-1.0, 1.0)(random);
  for (int64_t i = 0; i < size; i += 1 + size / kMostElements) directions.emplace_back(size)[i] = 1;
  return directions;
}

}  // namespace

void ExpectGradientsMatchDifferences(const Differentiable& function) {
  constexpr double kStep = 1e-6;
  constexpr double kTolerance = 1e-6;
  if (std::ranges::none_of(function.inputs, HoldsFloats)) return;  // They are all left out.
  const WeighedLoss model(function, Knowledge::kNothing);
  Session session(model.graph, {.threads = 1, .optimize = false});
  const TensorMap streams = StreamsOf(session);
  const auto loss_after = [&](size_t input, const Doubles& direction, double step) {
    std::vector<Tensor> moved = function.inputs;
    const auto elements = moved[input].mutable_values<double>();
    for (size_t i = 0; i < elements.size(); ++i) elements[i] += step * direction[i];
    return DoublesOf(model.Run(session, streams, moved)["loss"])[0];
  };

  const std::vector<std::vector<Doubles>> forms{
      GradientsOf(function, streams, Knowledge::kShapes, false),
      GradientsOf(function, streams, Knowledge::kRanks, true),
      GradientsOf(function, streams, Knowledge::kNothing, false)};
  for (size_t input = 0, k = 0; input < function.inputs.size(); ++input) {
    if (!HoldsFloats(function.inputs[input])) continue;
    for (const Doubles& direction : DirectionsFor(function.inputs[input].size())) {
      const double slope =
          (loss_after(input, direction, kStep) - loss_after(input, direction, -kStep)) /
          (2 * kStep);
      for (size_t form = 0; form < forms.size(); ++form) {
        const Doubles& gradient = forms[form][k];
        ASSERT_EQ(gradient.size(), direction.size());
        ASSERT_NEAR(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0),
                    slope, kTolerance * (1 + std::abs(slope)))
            << "input " << input << ", form " << form;
      }
    }
    ++k;
  }
}

void ExpectGradientsSurviveRounding(const Differentiable& function, DType dtype) {
  if (std::ranges::none_of(function.inputs, HoldsFloats)) return;  // They are all left out.
  Differentiable narrow = function;
  for (Tensor& input : narrow.inputs) {
    if (HoldsFloats(input)) input = InDType(input, dtype);
  }
  const TensorMap streams = StreamsOf(Session(WeighedLoss(function, Knowledge::kRanks).graph));
  const auto expected = GradientsOf(function, streams, Knowledge::kRanks, false);
  const auto actual = GradientsOf(narrow, streams, Knowledge::kRanks, false);
  // Terms may cancel, so the errors are measured against the largest gradient.
  double scale = 1;
  for (const Doubles& gradient : expected) {
    for (const double x : gradient) scale = std::max(scale, std::abs(x));
  }
  const double tolerance = dtype == DType::kFloat32 ? 1e-5 : dtype == DType::kFloat16 ? 1e-2 : 4e-2;
  for (size_t k = 0; k < expected.size(); ++k) {
    EXPECT_THAT(actual[k],
                ::testing::Pointwise(::testing::DoubleNear(tolerance * scale), expected[k]))
        << "float input " << k << " in " << ToString(dtype);
  }
}

}  // namespace sporadic::test
