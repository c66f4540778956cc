#include <sporadic/gradient.h>
#include <sporadic/internal/element.h>
#include <sporadic/internal/gradient_check.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>
#include <sporadic/ops.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numbers.h"

namespace sporadic::kit {
namespace {

using Doubles = std::vector<double>;

enum class Knowledge : uint8_t { kShapes, kRanks, kNothing };

Doubles DoublesOf(const Tensor& tensor) {
  const Tensor wide = Converted(tensor, DType::kFloat64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

/// The graph of a loss that weighs each element of the function's results differently.
class WeighedLoss {
 public:
  WeighedLoss(const Differentiable& function, Knowledge knowledge) : function_(&function) {
    std::vector<Value> values;
    for (const Tensor& tensor : function.inputs) {
      values.push_back(Declare(values.size(), tensor, knowledge));
      if (!HoldsFloats(tensor)) continue;
      sources.push_back(values.back());
      epsilon = std::max(epsilon, EpsilonOf(tensor.dtype()));
    }
    loss = graph.Constant("", Tensor::Scalar(0.0));
    int phase = 0;
    for (const Value result : function.build(values)) {
      if (!dtypes::kFloat.contains(result.abstract().dtype)) continue;
      epsilon = std::max(epsilon, EpsilonOf(result.abstract().dtype));
      const Value flat = ops::Reshape(ops::Cast(result, DType::kFloat64), {-1});
      const Value ones = ops::BroadcastTo(1.0, ops::TensorShape(flat));
      const Value weights = (ops::CumSum(ones) + ++phase) * 1.375 % 3.625 - 1.3125;
      // An empty reduction's NaN or extreme would drown all differences.
      terms.push_back(ops::Select(ops::Abs(flat) < 6e4, flat, 0) * weights);
      loss += ops::ReduceSum(terms.back());
    }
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
  std::vector<Value> terms;  ///< Vectors, whose elements add up to the loss.
  std::vector<Value> sources;
  double epsilon = 0;  ///< Of the narrowest input or result.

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
  if (std::set(named.begin(), named.end()).size() != named.size()) Fail("it repeats a row");
  Doubles dense(shape.size());
  const Doubles given = DoublesOf(values);
  const int64_t width = shape[0] == 0 ? 0 : shape.size() / shape[0];
  if (values.size() != rows.size() * width)
    Fail("it is {} for {} rows", values.shape(), rows.size());
  for (int64_t k = 0; k < values.size(); ++k)
    dense.at(named[k / width] * width + k % width) = given[k];
  return dense;
}

/// For each input; empty unless it holds floats.
std::vector<Doubles> GradientsOf(const Differentiable& function, const TensorMap& streams,
                                 Knowledge knowledge, bool by_rows, SessionOptions options) {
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
  options.fallback = true;  // A device need not have the operators that a rule is written in.
  options.optimize =
      options.optimize && options.device == kCpu;  // Or the CPU would fold constants.
  options.threads = 1;
  Session session(model.graph, options);
  const TensorMap outputs = model.Run(session, streams, function.inputs);

  std::vector<Doubles> all(function.inputs.size());
  for (size_t i = 0, k = 0; i < all.size(); ++i) {
    const Tensor& input = function.inputs[i];
    if (!HoldsFloats(input)) continue;
    const Tensor& values = outputs["values" + std::to_string(k)];
    const bool is_dense = !gradients[k].rows.defined();
    all[i] = Within("the gradient of " + function.names[i], [&] {
      if (values.dtype() != input.dtype() || (is_dense && values.shape() != input.shape()))
        Fail("it is {}{}; expected {}{}", values.dtype(), values.shape(), input.dtype(),
             input.shape());
      return is_dense ? DoublesOf(values)
                      : Scattered(values, outputs["rows" + std::to_string(k)], input.shape());
    });
    ++k;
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

/// Measures the slopes of the loss, with the original kernels.
class Differences {
 public:
  explicit Differences(const Differentiable& function)
      : function_(&function),
        model_(function, Knowledge::kNothing),
        session_(Compiled(model_, function.home)),
        streams_(StreamsOf(session_)),
        terms_(TermsAt(function.inputs)) {}

  const TensorMap& streams() const { return streams_; }
  /// A 16-bit float has too few bits for any step.
  bool are_measurable() const { return model_.epsilon <= EpsilonOf(DType::kFloat32); }

  struct Slope {
    bool Admits(double claimed) const { return std::abs(claimed - value) <= doubt; }
    double value;
    double doubt;
  };

  /// At a kink or a step the two sides differ, and anything between them passes.
  Slope Along(size_t input, const Doubles& direction, double share_of_step) {
    const bool is_wide = model_.epsilon == EpsilonOf(DType::kFloat64);
    const double step = (is_wide ? 1e-6 : 0x1p-9) * share_of_step;
    double noise = 0;
    double parts = 1;
    const auto side = [&](double signed_step) {
      std::vector<Tensor> moved = function_->inputs;
      Numbers numbers = NumbersOf(moved[input]);
      for (size_t i = 0; i < numbers.size(); ++i) numbers[i] += signed_step * direction[i];
      moved[input] = TensorOf(numbers, moved[input].dtype(), moved[input].shape());
      const Doubles terms = TermsAt(moved);
      if (terms.size() != terms_.size()) throw Error("the result has a step here");
      Doubles slopes(terms.size());
      for (size_t i = 0; i < terms.size(); ++i) {
        slopes[i] = (terms[i] - terms_[i]) / signed_step;
        if (terms[i] != terms_[i]) noise += (1 + std::abs(terms[i])) * (1 + std::abs(terms[i]));
      }
      return slopes;
    };
    try {
      const Doubles right = side(step);
      const Doubles left = side(-step);
      // A term may be a long sum, with a rounding error for each of its parts.
      for (const Tensor& given : function_->inputs)
        parts = std::max(parts,
                         static_cast<double>(given.size()) / static_cast<double>(right.size() + 1));
      double value = 0;
      double bends = 0;
      double kinks = 0;  // Those of different terms must not cancel.
      for (size_t i = 0; i < right.size(); ++i) {
        const double half_gap = (right[i] - left[i]) / 2;
        value += left[i] + half_gap;
        std::abs(half_gap) > 20 * step ? kinks += std::abs(half_gap) : bends += half_gap;
      }
      return {value, (is_wide ? 1e-6 : 2e-3) * (1 + std::abs(value)) + kinks + std::abs(bends) +
                         4 * model_.epsilon * std::sqrt(noise * parts) / step};
    } catch (const Error& refusal) {
      if (refusal.kind() == ErrorKind::kInternal) throw;
      return {0, HUGE_VAL};  // The point is at the edge of what the function takes.
    }
  }

 private:
  static Session Compiled(WeighedLoss& model, const std::string& device) {
    for (const Value terms : model.terms)
      model.graph.Output("terms" + std::to_string(model.graph.outputs().size()), terms);
    const OriginalKernels originals;
    return Session(model.graph, {.device = device, .threads = 1, .optimize = false});
  }

  Doubles TermsAt(const std::vector<Tensor>& inputs) {
    Doubles all;
    for (const auto& [name, terms] : model_.Run(session_, streams_, inputs))
      std::ranges::copy(std::get<Tensor>(terms).values<double>(), std::back_inserter(all));
    return all;
  }

  const Differentiable* function_;
  WeighedLoss model_;
  Session session_;
  TensorMap streams_;
  Doubles terms_;
};

/// Some single elements, the last among them, and mixes of all. An even one keeps ties, so that a
/// maximum has a single slope there.
std::vector<std::pair<std::string, Doubles>> DirectionsFor(const Tensor& input) {
  const int64_t size = input.size();
  const int64_t most_elements = size > 256 ? 4 : 16;
  std::vector<std::pair<std::string, Doubles>> directions;
  for (int64_t i = size - 1; i >= 0; i -= 1 + size / most_elements)
    directions.emplace_back(PositionToString(input.shape(), i), size).second[i] = 1;
  Random random(size);
  for (double& step : directions.emplace_back(" in a random direction", size).second)
    step = random.Between(-1, 1);
  directions.emplace_back(", all moved alike,", Doubles(size, 1));
  return directions;
}

}  // namespace

bool HasGradients(const Differentiable& function) try {
  const WeighedLoss model(function, Knowledge::kRanks);
  Gradients(model.loss, model.sources);
  return true;
} catch (const Error&) {
  return false;
}

void ExpectGradientsMatchDifferences(const Differentiable& function, const SessionOptions& tested) {
  if (std::ranges::none_of(function.inputs, HoldsFloats)) return;  // They are all left out.
  Differences differences(function);
  const TensorMap& streams = differences.streams();
  const std::array forms{
      std::pair("", GradientsOf(function, streams, Knowledge::kShapes, false, tested)),
      std::pair("with unknown dims, row-sparse: ",
                GradientsOf(function, streams, Knowledge::kRanks, true, tested)),
      std::pair("with unknown ranks: ",
                GradientsOf(function, streams, Knowledge::kNothing, false, tested))};
  for (size_t input = 0; input < function.inputs.size() && differences.are_measurable(); ++input) {
    if (!HoldsFloats(function.inputs[input])) continue;
    for (const auto& [place, direction] : DirectionsFor(function.inputs[input])) {
      const Differences::Slope slope = differences.Along(input, direction, 1);
      for (const auto& [form, gradients] : forms) {
        const double claimed =
            std::inner_product(direction.begin(), direction.end(), gradients[input].begin(), 0.0);
        // There may have been a kink on each side.
        if (slope.Admits(claimed) || differences.Along(input, direction, 1.0 / 16).Admits(claimed))
          continue;
        Fail("{}the gradient of {}{} is {:.9g}; differences give {:.9g}", form,
             function.names[input], place, claimed, slope.value);
      }
    }
  }
}

void ExpectGradientsSurviveRounding(const Differentiable& function, const SessionOptions& tested) {
  Differentiable wide = function;
  double tolerance = 1e-5;
  for (Tensor& input : wide.inputs) {
    if (input.dtype() == DType::kFloat16) tolerance = std::max(tolerance, 1e-2);
    if (input.dtype() == DType::kBFloat16) tolerance = 4e-2;
    if (HoldsFloats(input)) input = Converted(input, DType::kFloat64);
  }
  const TensorMap streams = Differences(wide).streams();
  const auto expected = GradientsOf(wide, streams, Knowledge::kRanks, false,
                                    {.device = function.home, .optimize = false});
  const auto actual = GradientsOf(function, streams, Knowledge::kRanks, false, tested);
  // Terms may cancel, so the errors are measured against the largest gradient.
  double scale = 1;
  for (const Doubles& gradient : expected) {
    for (const double x : gradient) scale = std::max(scale, std::abs(x));
  }
  for (size_t input = 0; input < expected.size(); ++input) {
    for (int64_t i = 0; i < std::ssize(expected[input]); ++i) {
      const double got = actual[input][i];
      const double want = expected[input][i];
      if (std::abs(got - want) <= tolerance * scale || !std::isfinite(want)) continue;
      Fail("the gradient of {}{} is {:.9g}; in float64 it is {:.9g}", function.names[input],
           PositionToString(function.inputs[input].shape(), i), got, want);
    }
  }
}

}  // namespace sporadic::kit
