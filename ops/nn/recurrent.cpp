#include <sporadic/composite.h>

#include "dense/operand.h"
#include "gradient/rule.h"

// Recurrent layers, as a `Loop` over the steps. Each gate has products of its own, so that a step
// slices nothing. Those of the input are taken for all steps at once, before the loop.

namespace sporadic {
namespace {

using Values = std::vector<Value>;

/// What tells the layers apart. A state starts with h, which is also the step's output.
struct Cell {
  int64_t gates;
  size_t states;
  /// The next state, given what x and h contribute to each gate.
  Values (*next)(const Values& of_x, const Values& of_h, const Values& state, const Attrs& attrs);
};

bool IsRectified(const Attrs& attrs) {
  const auto& activation = std::get<std::string>(attrs.at("activation"));
  if (activation != "tanh" && activation != "relu")
    Fail(R"(activation = {}; expected "tanh" or "relu")", Quote(activation));
  return activation == "relu";
}

Values NextOfRnn(const Values& of_x, const Values& of_h, const Values& /*state*/,
                 const Attrs& attrs) {
  return {(IsRectified(attrs) ? ops::ReLU : ops::Tanh)(of_x[0] + of_h[0])};
}

Values NextOfGru(const Values& of_x, const Values& of_h, const Values& state,
                 const Attrs& /*attrs*/) {
  const Value reset = ops::Sigmoid(of_x[0] + of_h[0]);
  const Value kept = ops::Sigmoid(of_x[1] + of_h[1]);
  const Value fresh = ops::Tanh(of_x[2] + reset * of_h[2]);
  return {fresh + kept * (state[0] - fresh)};
}

Values NextOfLstm(const Values& of_x, const Values& of_h, const Values& state,
                  const Attrs& /*attrs*/) {
  const auto gate = [&](size_t k) { return of_x[k] + of_h[k]; };
  const Value admitted = ops::Sigmoid(gate(0)) * ops::Tanh(gate(2));
  const Value c = ops::Sigmoid(gate(1)) * state[1] + admitted;
  const Value shown = ops::Sigmoid(gate(3));
  return {shown * ops::Tanh(c), c};
}

constexpr Cell kRnnCell{1, 1, NextOfRnn};
constexpr Cell kGruCell{3, 1, NextOfGru};
constexpr Cell kLstmCell{4, 2, NextOfLstm};

/// The inputs that follow x and the state.
enum class LayerInput : uint8_t { kInputWeights, kStateWeights, kInputBias, kStateBias, kLengths };
constexpr size_t PositionOf(LayerInput input, const Cell& cell) {
  return 1 + cell.states + static_cast<size_t>(input);
}

template <const Cell& kCell>
void InferRecurrent(InferContext& context) {
  using enum LayerInput;
  if (context.has_attr("activation")) IsRectified(context.attrs());
  const Operand& x = context.input(0);
  const Operand& w_ih = context.input(PositionOf(kInputWeights, kCell));
  const Operand& w_hh = context.input(PositionOf(kStateWeights, kCell));
  MergeAxes(x, 2, w_ih, 1);
  Shape state{x.dim(1), w_hh.dim(1)};
  for (size_t i = 1; i <= kCell.states; ++i) {
    state = MergeShapes(context.input(i).shape, "the shape of " + context.input(i).name, state,
                        "dim 1 of x and of w_hh");
  }
  for (const LayerInput input : {kInputWeights, kStateWeights, kInputBias, kStateBias}) {
    for (const Operand& weights : context.list(PositionOf(input, kCell))) {
      MergeDims(weights.dim(0), "dim 0 of " + weights.name,
                MultiplyDims(kCell.gates, state[1], "the width of all gates"),
                fmt::format("{} times the width of h", kCell.gates));
    }
  }
  for (const Operand& lengths : context.list(PositionOf(kLengths, kCell)))
    state[0] = MergeDims(lengths.dim(0), "the length of lengths", state[0], "dim 1 of x");
  context.AddOutput(0, WithTrailingDims({x.dim(0)}, state, 0));
  for (size_t i = 1; i <= kCell.states; ++i) context.AddOutput(i, state);
}

/// `x`, after checking that it has these `dims`.
Value WithDims(Value x, const Values& dims, const std::string& complaint) {
  const Value shape = VectorOf(dims);
  return ops::Reshape(ops::Assert(ShapeOf(x) == shape, Unnarrowed(x), complaint), shape);
}

/// One layer on its inputs, with the steps in the order in which they run.
class RecurrentLayer {
 public:
  struct Step {
    Values of_x;
    Values of_h;
    Values state;
    Value y;
  };

  /// `inputs` are those of the node; one that is left out is undefined.
  RecurrentLayer(const Cell& cell, const Values& inputs, const Attrs& attrs)
      : cell_(&cell), attrs_(&attrs), steps_(DimOf(inputs[0], 0)), batch_(DimOf(inputs[0], 1)) {
    using enum LayerInput;
    const auto input = [&](LayerInput which) { return inputs[PositionOf(which, cell)]; };
    // The weights give the widths, so that what is done to constant ones folds.
    const Value features = DimOf(input(kInputWeights), 1);
    width_ = DimOf(input(kStateWeights), 1);
    turns_ = steps_ * ops::Minimum(ops::Minimum(batch_, width_), 1);
    x_ = AsRows(InOrder(WithDims(inputs[0], {steps_, batch_, features}, "x does not fit w_ih")),
                features);
    for (size_t i = 1; i <= cell.states; ++i)
      start_.push_back(WithDims(inputs[i], {batch_, width_}, "a state does not fit x and w_hh"));
    w_ih_ = ByGate(input(kInputWeights), {features}, "w_ih");
    const Values b_ih = ByGate(input(kInputBias), {}, "b_ih");
    b_hh_ = ByGate(input(kStateBias), {}, "b_hh");
    for (const Value weights : ByGate(input(kStateWeights), {width_}, "w_hh"))
      turned_w_hh_.push_back(ops::Transpose(weights, {1, 0}));
    for (size_t k = 0; k < w_ih_.size(); ++k) {
      const Value product = ops::MatMul(x_, w_ih_[k], {.transpose_b = true});
      of_x_.push_back(AsSteps(b_ih.empty() ? product : product + b_ih[k], width_));
    }
    if (const Value lengths = input(kLengths); lengths.defined()) {
      const Value times = ops::Reshape(InOrder(ops::Range(0, steps_, 1)), {-1, 1, 1});
      is_active_ =
          times < ops::ExpandDims(WithDims(lengths, {batch_}, "lengths does not fit x"), 1);
    }
  }

  Step StepAt(Value t, const Values& state) const {
    Step step;
    for (size_t k = 0; k < of_x_.size(); ++k) {
      step.of_x.push_back(ops::Gather(of_x_[k], t));
      const Value product = ops::MatMul(state[0], turned_w_hh_[k]);
      step.of_h.push_back(b_hh_.empty() ? product : product + b_hh_[k]);
    }
    step.state = cell_->next(step.of_x, step.of_h, state, *attrs_);
    step.y = step.state[0];
    if (!is_active_.defined()) return step;
    const Value is_active = ops::Gather(is_active_, t);
    step.y = Where(is_active, step.y);
    for (size_t i = 0; i < state.size(); ++i)
      step.state[i] = ops::Select(is_active, step.state[i], state[i]);
    return step;
  }

  /// y, and then the last state.
  Values Outputs() const {
    const auto [last, ys] = ops::Loop({start_, turns_}, [&](Value t, const Values& state) {
      const Step step = StepAt(t, state);
      return ops::LoopStep{step.state, {step.y}};
    });
    return Join({InOrder(AsSteps(ys[0], width_))}, last);
  }

  /// The gradient of each input but `lengths`, given those of the outputs. It runs the steps again
  /// to keep their states, and then differentiates one step at a time, from the last.
  Values Terms(const Values& grads) const {
    const Values states = ops::Loop({start_, turns_}, [&](Value t, const Values& state) {
                            return ops::LoopStep{StepAt(t, state).state, state};
                          }).stacked;
    const Value for_y = InOrder(grads[0]);
    const auto step_back = [&](Value iteration, const Values& for_next) {
      const Value t = steps_ - 1 - iteration;
      Values state;
      for (const Value all : states) state.push_back(ops::Gather(all, t));
      const Step step = StepAt(t, state);
      std::vector<Cotangent> results{{step.y, ops::Gather(for_y, t)}};
      for (size_t i = 0; i < state.size(); ++i) results.push_back({step.state[i], for_next[i]});
      const Values terms = Gradients(results, Join(Join(state, step.of_x), step.of_h));
      const auto gates = terms.begin() + std::ssize(state);
      return ops::LoopStep{{terms.begin(), gates}, {gates, terms.end()}};
    };
    const auto [for_start, for_gates] =
        ops::Loop({{grads.begin() + 1, grads.end()}, turns_}, step_back);

    const auto side_by_side = [&](int64_t first) {
      Values gates;
      for (int64_t k = 0; k < cell_->gates; ++k)
        gates.push_back(AsRows(Backwards(for_gates[first + k]), width_));
      return ops::Concat(gates, 1);
    };
    const Value of_x = side_by_side(0);
    const Value of_h = side_by_side(cell_->gates);
    const Value for_x = InOrder(AsSteps(ops::MatMul(of_x, ops::Concat(w_ih_)), DimOf(x_, 1)));
    return Join(Join({for_x}, for_start),
                {ops::MatMul(of_x, x_, {.transpose_a = true}),
                 ops::MatMul(of_h, AsRows(states[0], width_), {.transpose_a = true}),
                 ops::ReduceSum(of_x, ops::Along(0)), ops::ReduceSum(of_h, ops::Along(0))});
  }

 private:
  static Value Backwards(Value steps) {
    return ops::StridedSlice(steps, {0}, {0}, {-1}, {.begin_mask = 1, .end_mask = 1});
  }
  /// From the order of time to that of the run, or back.
  Value InOrder(Value steps) const {
    return std::get<bool>(attrs_->at("reverse")) ? Backwards(steps) : steps;
  }
  Value AsRows(Value steps, Value width) const {
    return ops::Reshape(steps, {steps_ * batch_, width});
  }
  Value AsSteps(Value rows, Value width) const {
    return ops::Reshape(rows, {steps_, batch_, width});
  }

  /// Each gate's rows of `weights`, whose further dims are `rest`; none if it is undefined.
  Values ByGate(Value weights, const Values& rest, const std::string& name) const {
    if (!weights.defined()) return {};
    const Value checked = WithDims(weights, Join({cell_->gates * width_}, rest),
                                   name + " does not have a row for each unit of each gate");
    const Value all =
        ops::Reshape(checked, VectorOf(Join({Int64(weights, cell_->gates), width_}, rest)));
    Values gates;
    for (int64_t k = 0; k < cell_->gates; ++k) gates.push_back(ops::Gather(all, k));
    return gates;
  }

  const Cell* cell_;
  const Attrs* attrs_;
  Value steps_;
  Value batch_;
  Value width_;
  Value turns_;  // Of the loops. An empty state needs none, and its steps may be countless.
  Value x_;      // [steps * batch, features]
  Values start_;
  Values w_ih_;
  Values turned_w_hh_;
  Values b_hh_;
  Values of_x_;      // Each [steps, batch, width]
  Value is_active_;  // [steps, batch, 1]
};

template <const Cell& kCell>
void ExpandRecurrent(ExpandContext& context) {
  Values inputs;
  for (size_t i = 0; i <= PositionOf(LayerInput::kLengths, kCell); ++i)
    inputs.push_back(context.input(i));
  for (size_t i = 0; const Value output : RecurrentLayer(kCell, inputs, context.attrs()).Outputs())
    context.AddOutput(i++, Converted(output, inputs[0].abstract().dtype));
}

template <const Cell& kCell>
void RecurrentGradient(GradientContext& context) {
  Values inputs;
  for (size_t i = 0; i < context.node().inputs.size(); ++i)
    inputs.push_back(OptionalInput(context, i));
  Values grads;
  for (size_t i = 0; i <= kCell.states; ++i) grads.push_back(Unnarrowed(context.grad(i)));
  const Values terms = RecurrentLayer(kCell, inputs, context.node().attrs).Terms(grads);
  for (size_t i = 0; i < terms.size(); ++i) {
    if (inputs[i].defined()) context.Add(inputs[i], terms[i]);
  }
}

template <const Cell& kCell>
Primitive Recurrent(const char* name, const char* summary, std::string_view formula,
                    const std::vector<AttrDef>& attrs = {}) {
  Primitive layer{
      .name = name,
      .summary = summary,
      .details = fmt::format(
          "`x` is `[steps, batch, features]`, a state is `[batch, width]`, and `y` has each step's "
          "`h`. The weights and biases have `width` rows for each gate. {} After `lengths[b]` "
          "steps, sequence b keeps its state and its `y` is 0. With `reverse`, it starts at its "
          "own last step. 16-bit floats are computed in float32. The gradient cannot be "
          "differentiated "
          "again.",
          formula),
      .differences = "It is one layer and one direction of PyTorch's.",
      .inputs = {{"x", kFloatData, Rank(3)},
                 {"h", kFloatData, Rank(2)},
                 {"w_ih", kFloatData, Rank(2)},
                 {"w_hh", kFloatData, Rank(2)},
                 Optional({"b_ih", kFloatData, Rank(1)}),
                 Optional({"b_hh", kFloatData, Rank(1)}),
                 Optional({"lengths", kIndexType, Rank(1)})},
      .outputs = {{"y", kFloatData}, {"h_last", kFloatData}},
      .attrs = Join({Flag("reverse")}, attrs),
      .expand = ExpandRecurrent<kCell>,
      .infer = InferRecurrent<kCell>,
      .gradient = RecurrentGradient<kCell>};
  if (kCell.states == 2) {
    layer.inputs.insert(layer.inputs.begin() + 2, {"c", kFloatData, Rank(2)});
    layer.outputs.push_back({"c_last", kFloatData});
  }
  return layer;
}

ops::RecurrentResults Recur(PrimitivePtr primitive, const std::vector<ArgumentLike>& x_and_state,
                            const ops::Recurrence& layer, NodeOptions options, Attrs attrs = {}) {
  attrs["reverse"] = layer.reverse;
  const CNode& node = AddNode(
      primitive, Join(x_and_state, {layer.w_ih, layer.w_hh, layer.b_ih, layer.b_hh, layer.lengths}),
      std::move(options), std::move(attrs));
  return {node.output(0), node.output(1), node.outputs.size() > 2 ? node.output(2) : Value()};
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimRNN,
    Recurrent<kRnnCell>("RNN", "A plain recurrent layer over a sequence.",
                        "With its one gate, `h = activation(x w_ih^T + b_ih + h w_hh^T + b_hh)`, "
                        "which is `tanh` or `relu`.",
                        {{"activation", AttrType::kString, "tanh"}}));
GVAR_DEF(PrimitivePtr, kPrimGRU,
         Recurrent<kGruCell>("GRU", "A gated recurrent unit over a sequence.",
                             "The gates are r, z and n, and each has `a = x w_ih^T + b_ih` and "
                             "`b = h w_hh^T + b_hh`. r and z are `sigmoid(a + b)`, n is "
                             "`tanh(a + r * b)`, and `h = (1 - z) * n + z * h`."));
GVAR_DEF(PrimitivePtr, kPrimLSTM,
         Recurrent<kLstmCell>(
             "LSTM", "A long short-term memory over a sequence.",
             "The gates are i, f, g and o, and each is `x w_ih^T + b_ih + h w_hh^T + b_hh`. "
             "Then `c = sigmoid(f) * c + sigmoid(i) * tanh(g)` and "
             "`h = sigmoid(o) * tanh(c)`."));

namespace ops {

RecurrentResults RNN(Value x, Value h, const Recurrence& layer, std::string activation,
                     NodeOptions options) {
  return Recur(kPrimRNN, {x, h}, layer, std::move(options),
               {{"activation", std::move(activation)}});
}

RecurrentResults GRU(Value x, Value h, const Recurrence& layer, NodeOptions options) {
  return Recur(kPrimGRU, {x, h}, layer, std::move(options));
}

RecurrentResults LSTM(Value x, Value h, Value c, const Recurrence& layer, NodeOptions options) {
  return Recur(kPrimLSTM, {x, h, c}, layer, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
