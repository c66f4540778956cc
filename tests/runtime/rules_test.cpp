#include <sporadic/composite.h>
#include <sporadic/kernel.h>
#include <sporadic/rewrite.h>

#include "runtime/helpers.h"

// Rules and composites as a plugin would register them.

namespace sporadic::test {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

constexpr TypeRule kLongs{DType::kInt64};

/// The operators below go unregistered, since every registered one must have cases.
template <void (*kExpand)(ExpandContext&)>
const Primitive& CompositeOf() {
  static const Primitive definition{.name = "Composite",
                                    .summary = "",
                                    .inputs = {{"x", kLongs, Rank(1)}},
                                    .outputs = {{"y", kLongs}},
                                    .expand = kExpand};
  return definition;
}

/// Takes `x` and any number of vectors, and gives the sum of `x` with each.
const Primitive& AddToEach() {
  static const Primitive definition{
      .name = "AddToEach",
      .summary = "",
      .inputs = {{"x", kLongs}, {.name = "others", .type = kLongs, .list = true}},
      .outputs = {{.name = "sums", .type = kLongs, .list = true}},
      .infer = [](InferContext& context) {
        for (const Operand& other : context.list(1)) context.AddOutput(0, other.shape);
      }};
  return definition;
}
constexpr PrimitivePtr kPrimAddToEach(AddToEach);

void LaunchAddToEach(KernelContext& context) {
  const int64_t x = context.input(0).integer(0);
  for (size_t i = 0; i < context.list_size(1); ++i) {
    const Tensor& other = context.input(1, i);
    if (other.integer(0) < 0) throw Error("something is negative");
    context.AllocateOutput({0, i}).mutable_values<int64_t>()[0] = x + other.integer(0);
  }
}
const KernelRegistration kAddToEachKernel(kPrimAddToEach, "cpu", MakeKernel(LaunchAddToEach));

/// Merges all the sums whose second input is the one named "shared".
void MergeSums(RewriteContext& context) {
  const Match shared = context.result().Of(kPrimTestAdd)[1];
  if (!shared || shared.value().node->name != "shared") return;
  std::vector<Match> sums = shared.Readers();
  std::erase_if(sums, [](const Match& sum) { return !sum.Of(kPrimTestAdd); });
  if (sums.size() < 2) return;
  Argument others;
  for (const Match& sum : sums) others.push_back(sum[0].value());
  const CNode& merged = context.graph().Apply(kPrimAddToEach, {shared.value(), others});
  for (size_t i = 0; i < sums.size(); ++i) context.Replace(sums[i].value(), merged.list()[i]);
}

/// What a faulty rule might do to a node, chosen by that node's name.
void Misbehave(RewriteContext& context) {
  const std::string& name = context.node().name;
  const Value result = context.result().value();
  if (name == "retyped") context.Replace(ops::Cast(context.result()[0].value(), DType::kInt8));
  if (name == "wrapped") context.Replace(ops::Neg(result));
  if (name == "refused") context.Replace(ops::Sqrt(context.result()[0].value()));
  if (name == "endless") context.Replace(ops::Neg(context.result()[0].value()));
}

const RewriteRegistration kMergeRule({"merge sums", Stage::kFuse, "cpu", MergeSums});
const RewriteRegistration kFaultyRule({.name = "faulty", .apply = Misbehave});

class Rules : public ::testing::Test {
 protected:
  Value Input(const char* name) { return graph.Input(name, DType::kInt64, {1}); }
  static TensorMap Inputs(int64_t a, int64_t b) {
    return {{"shared", Ints({100})}, {"a", Ints({a})}, {"b", Ints({b})}};
  }

  FuncGraph graph;
  Value shared = Input("shared");
  Value a = Input("a");
  Value b = Input("b");
};

TEST_F(Rules, ReplaceSeveralNodesAndReorderThoseBetween) {
  graph.Output("first", ops::Neg(Add(a, shared, "early")));
  graph.Output("second", Add(ops::Abs(b), shared, "late"));
  const Session session(graph);
  EXPECT_THAT(OperatorsRun(session), ElementsAre("Abs", "AddToEach", "Neg"));
  const TensorMap got = session.Run(Inputs(1, -2));
  EXPECT_THAT(got["first"], IsTensor(Ints({-101})));
  EXPECT_THAT(got["second"], IsTensor(Ints({102})));
  EXPECT_THAT(Refusal([&] { session.Run(Inputs(-1, 2)); }),
              StartsWith(R"(node "early" (TestAdd))"));
  EXPECT_THAT(OperatorsRun(Session(graph, {.fuse = false})),
              ElementsAre("TestAdd", "Neg", "Abs", "TestAdd"));
}

TEST_F(Rules, ArePassedOverIfTheResultWouldNeedItself) {
  graph.Output("y", Add(ops::Abs(Add(a, shared)), shared));
  const Session session(graph);
  EXPECT_THAT(OperatorsRun(session), ElementsAre("TestAdd", "Abs", "TestAdd"));
  EXPECT_THAT(session.Run(Inputs(1, 0))["y"], IsTensor(Ints({201})));
}

TEST_F(Rules, SeeOnlyTheNodesOfTheirDevice) {
  graph.Output("first", Add(a, shared));
  graph.Output("second", Add(b, shared));
  EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("AddToEach"));
  EXPECT_THAT(OperatorsRun(Session(graph, {.device = "mock"})),
              ::testing::Not(::testing::Contains("AddToEach")));
}

TEST_F(Rules, ThatAreFaultyDoNoHarmOrAreNamed) {
  for (const char* name : {"wrapped", "endless"}) {
    graph.Output(name, ops::Neg(ops::Add(a, graph.Constant("", Ints({name[0]}))), {name}));
  }
  const TensorMap got = Session(graph).Run(Inputs(1, 0));
  for (const auto& [name, value] : got) EXPECT_THAT(got[name], IsTensor(Ints({-1 - name[0]})));
  FuncGraph other;
  other.Output("y", ops::Neg(other.Input("x", DType::kInt64), {"refused"}));
  EXPECT_THAT(Refusal([&] { Session{other}; }),
              StartsWith(R"(the rule "faulty", at node "refused" (Neg): node "Sqrt)"));
  graph.Output("retyped", ops::Neg(b, {"retyped"}));
  EXPECT_THAT(Refusal([&] { Session{graph}; }),
              StartsWith(R"(the rule "faulty", at node "retyped" (Neg): it gives int8[1])"));
}

void ExpandToItsInput(ExpandContext& context) { context.AddOutput(0, context.input(0)); }
void ExpandToAnother(ExpandContext& context) {
  const PrimitivePtr inner(CompositeOf<ExpandToItsInput>);
  context.AddOutput(0, context.graph().Apply(inner, {context.input(0)}).output());
}
void ExpandToItself(ExpandContext& context) {
  const PrimitivePtr itself(CompositeOf<ExpandToItself>);
  context.AddOutput(0, context.graph().Apply(itself, {context.input(0)}).output());
}

TEST_F(Rules, OfExpansionKeepDeclaredRanksAndTheTimeOfReading) {
  const PrimitivePtr nested(CompositeOf<ExpandToAnother>);
  const Value total = graph.Variable("total", Ints({1}));
  graph.Output("before", graph.Apply(nested, {total}).output());
  graph.Apply(kPrimTestAssign, {total, a});
  graph.Output("same",
               graph.Apply(nested, {graph.Input("any", DType::kInt64)}, {}, {"n"}).output());
  const Session session(graph);
  const auto run = [&](const Tensor& any) {
    TensorMap inputs = Inputs(5, 0);
    inputs.Add("any", any);
    return session.Run(inputs);
  };
  EXPECT_THAT(Refusal([&] { run(Tensor::Scalar(int64_t{1})); }),
              R"(node "n" (Composite): in its step CheckRank: x has shape []; expected rank 1)");
  EXPECT_THAT(run(Ints({7}))["before"], IsTensor(Ints({1})));
  EXPECT_THAT(Refusal([&] { graph.Apply(PrimitivePtr(CompositeOf<ExpandToItself>), {a}); }),
              HasSubstr("its expansion never ends"));
}

}  // namespace
}  // namespace sporadic::test
