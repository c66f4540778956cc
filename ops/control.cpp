#include <sporadic/body.h>
#include <sporadic/internal/node.h>
#include <sporadic/ops/control.h>

#include "dense/operand.h"

namespace sporadic {
namespace {

constexpr const char* kNoGradientOfBodies = "gradients do not pass through a body";

const Abstract& ResultOf(const FuncGraph& body, size_t position) {
  return std::get<Value>(body.outputs()[position].second).abstract();
}

/// Refuses what cannot be fed to that input of a body.
void ExpectFits(const Abstract& given, std::string_view given_is, const Parameter& input) {
  const Shape& wanted = input.spec.shape;
  if (given.dtype == input.spec.dtype && MayBeEqual(given.shape, wanted)) return;
  Fail("{} is {}, but the body's input {} is {}{}", given_is, given, Quote(input.name),
       input.spec.dtype, wanted);
}

void InferLoop(InferContext& context) {
  const FuncGraph& body = *context.attr<Body>("body");
  const std::vector<const Parameter*> inputs = body.inputs();
  const std::vector<Operand>& carried = context.list(2);
  const std::vector<Operand>& captured = context.list(3);
  const size_t conditions = context.list(1).size();
  if (!context.has_input(0) && conditions == 0) Fail("it needs a count or a condition, to end");
  const int64_t count = context.has_input(0) ? context.input(0).AsSize() : kUnknown;
  if (inputs.size() != 1 + carried.size() + captured.size()) {
    Fail("the body has {} inputs; expected the iteration, {} carried and {} captured",
         inputs.size(), carried.size(), captured.size());
  }
  if (body.outputs().size() < conditions + carried.size()) {
    Fail("the body has {} outputs; expected {}{} carried, and then any to stack",
         body.outputs().size(), conditions > 0 ? "the condition, " : "", carried.size());
  }
  if (conditions > 0 &&
      (ResultOf(body, 0).dtype != DType::kBool || !ResultOf(body, 0).shape.Admits({}))) {
    Fail("the body's first output is {}; expected the condition, bool[]", ResultOf(body, 0));
  }

  ExpectFits({DType::kInt64, {}}, "the iteration", *inputs[0]);
  for (size_t i = 0; i < captured.size(); ++i) {
    ExpectFits(captured[i], captured[i].name, *inputs[1 + carried.size() + i]);
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    ExpectFits(carried[i], carried[i].name, *inputs[1 + i]);
    ExpectFits(ResultOf(body, conditions + i), "the next " + carried[i].name, *inputs[1 + i]);
    context.AddOutput(0, Abstract{carried[i].dtype, inputs[1 + i]->spec.shape});
  }
  for (size_t i = conditions + carried.size(); i < body.outputs().size(); ++i) {
    const Abstract& row = ResultOf(body, i);
    if (row.dtype == DType::kString)
      Fail("the body's output {} holds strings, which are not stacked", i);
    context.AddOutput(1, Abstract{row.dtype, WithTrailingDims({conditions > 0 ? kUnknown : count},
                                                              row.shape, 0)});
  }
}

/// All that is known of a shape that may be either.
Shape EitherShape(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) return Shape::Unknown();
  Shape either = a;
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) either[axis] = kUnknown;
  }
  return either;
}

const FuncGraph& CheckedBranch(const InferContext& context, const std::string& name, size_t list) {
  const FuncGraph& body = *context.attr<Body>(name);
  const std::vector<const Parameter*> inputs = body.inputs();
  const std::vector<Operand>& given = context.list(list);
  if (inputs.size() != given.size()) {
    Fail("{} has {} inputs, but {} has {} tensors", name, inputs.size(),
         context.primitive().inputs[list].name, given.size());
  }
  for (size_t i = 0; i < given.size(); ++i) ExpectFits(given[i], given[i].name, *inputs[i]);
  return body;
}

void InferIf(InferContext& context) {
  const FuncGraph& then = CheckedBranch(context, "then_body", 1);
  const FuncGraph& otherwise = CheckedBranch(context, "else_body", 2);
  if (then.outputs().size() != otherwise.outputs().size()) {
    Fail("then_body has {} outputs but else_body has {}", then.outputs().size(),
         otherwise.outputs().size());
  }
  for (size_t i = 0; i < then.outputs().size(); ++i) {
    const Abstract& a = ResultOf(then, i);
    const Abstract& b = ResultOf(otherwise, i);
    if (a.dtype != b.dtype) {
      Fail("output {} is {} in then_body but {} in else_body", i, a.dtype, b.dtype);
    }
    context.AddOutput(0, Abstract{a.dtype, EitherShape(a.shape, b.shape)});
  }
}

InputDef BodyInputs(std::string name) { return Optional(ListOf(InputDef{std::move(name)})); }

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimLoop,
    Primitive{
        .name = "Loop",
        .summary = "Runs a body again and again, carrying some results on and stacking others.",
        .details =
            "It ends after `count` iterations, or once the condition is false, and needs at least "
            "one of the two. The body's inputs are the iteration, an int64 that counts from 0, "
            "then `carried`, then `captured`. Its outputs are the next condition if the node has "
            "one, then the next `carried`, then any to stack along a new first dim. A carried "
            "value "
            "must always fit the shape that the body declares for it. A stacked one must keep its "
            "first shape, and cannot hold strings; after no iteration, its unknown dims are 0.",
        .differences = "It is ONNX's, but the body lists what it captures, and has no input for "
                       "the condition.",
        .inputs = {Optional(ShapeInput("count", kIndexType, Rank(0))),
                   Optional(ShapeInput("condition", kBoolType, Rank(0))), BodyInputs("carried"),
                   BodyInputs("captured")},
        .outputs = {ListOf(OutputDef{"carried"}),
                    ListOf(OutputDef{"stacked", {dtypes::kAll - DType::kString}})},
        .attrs = {{"body", AttrType::kBody}},
        .runs_bodies = true,
        .infer = InferLoop,
        .no_gradient = kNoGradientOfBodies});

GVAR_DEF(PrimitivePtr, kPrimIf,
         Primitive{.name = "If",
                   .summary = "The results of one of two bodies. The other does not run.",
                   .details =
                       "Each body takes its own list of inputs. Their outputs must agree in number "
                       "and dtypes, but may differ in shape.",
                   .inputs = {ShapeInput("condition", kBoolType, Rank(0)),
                              BodyInputs("then_inputs"), BodyInputs("else_inputs")},
                   .outputs = {ListOf(OutputDef{"outputs"})},
                   .attrs = {{"then_body", AttrType::kBody}, {"else_body", AttrType::kBody}},
                   .runs_bodies = true,
                   .infer = InferIf,
                   .no_gradient = kNoGradientOfBodies});

namespace ops {

LoopResults Loop(const LoopStart& start,
                 const std::function<LoopStep(Value, const std::vector<Value>&)>& step,
                 NodeOptions options) {
  FuncGraph* const found =
      LiteralNodes::GraphOf(std::vector<ArgumentLike>{start.count, start.condition, start.carried});
  if (found == nullptr) Fail("Loop got no values, so it belongs to no graph");
  if (!start.shapes.empty() && start.shapes.size() != start.carried.size()) {
    Fail("Loop got {} shapes for {} carried values", start.shapes.size(), start.carried.size());
  }
  FuncGraph& graph = *found;
  bool has_condition = false;
  const Closure closure = [&] {
    BodyBuilder body(graph);
    const Value iteration = body.Input("iteration", DType::kInt64, {});
    std::vector<Value> carried;
    for (size_t i = 0; i < start.carried.size(); ++i) {
      const Abstract& first = start.carried[i].abstract();
      carried.push_back(
          body.Input("carried", first.dtype, start.shapes.empty() ? first.shape : start.shapes[i]));
    }
    auto [results, stacked, condition] = step(iteration, carried);
    if (results.size() != carried.size()) {
      Fail("the step of a Loop gives {} carried values, not {}", results.size(), carried.size());
    }
    has_condition = condition.defined();
    if (start.condition.defined() && !has_condition) {
      Fail("the Loop has a condition, so its step must give the next one");
    }
    if (has_condition) results.insert(results.begin(), condition);
    results.insert(results.end(), stacked.begin(), stacked.end());
    return body.Finish(results);
  }();
  const ValueLike condition =
      has_condition && !start.condition.defined() ? ValueLike(true) : start.condition;
  const CNode& node = AddNode(kPrimLoop, {start.count, condition, start.carried, closure.captured},
                              std::move(options), {{"body", closure.body}});
  return {node.list(0), node.list(1)};
}

std::vector<Value> If(Value condition, const Branch& then, const Branch& otherwise,
                      NodeOptions options) {
  const auto build = [&](const Branch& branch) {
    const BodyBuilder body(condition.graph());
    return body.Finish(branch());
  };
  const auto [then_body, then_inputs] = build(then);
  const auto [else_body, else_inputs] = build(otherwise);
  return AddNode(kPrimIf, {condition, then_inputs, else_inputs}, std::move(options),
                 {{"then_body", then_body}, {"else_body", else_body}})
      .list(0);
}

}  // namespace ops
}  // namespace sporadic
