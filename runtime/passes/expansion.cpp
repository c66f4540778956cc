#include <sporadic/composite.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include "passes/edits.h"
#include "passes/passes.h"

namespace sporadic {
namespace {

void InferCheckRank(InferContext& context) {
  const Operand& x = context.input(0);
  const RankRange range{context.attr<int64_t>("min"), context.attr<int64_t>("max")};
  if (!x.shape.has_rank()) {
    return context.AddOutput(0, Shape::Unknown(range.min == range.max ? range.min : kUnknown));
  }
  if (x.shape.rank() < range.min || x.shape.rank() > range.max) {
    Fail("{} has shape {}; expected {}", context.attr<std::string>("input"), x.shape, range);
  }
  context.AddOutput(0, x.shape);
}

/// It keeps a check of the declaration, once the composite is gone. No user's graph holds it.
const Primitive& CheckRankDefinition() {
  static const Primitive definition{
      .name = "CheckRank",
      .summary = "x, after refusing a rank outside the range.",
      .inputs = {{"x", {dtypes::kAll, "T"}}},
      .outputs = {{"y", {dtypes::kAll, "T"}}},
      .attrs = {{"input", AttrType::kString}, {"min", AttrType::kInt}, {"max", AttrType::kInt}},
      .infer = InferCheckRank};
  return definition;
}
constexpr PrimitivePtr kPrimCheckRank(CheckRankDefinition);

const KernelRegistration kCheckRankKernel(kPrimCheckRank, kAnyDevice,
                                          MakeKernel([](KernelContext& context) {
                                            context.SetOutput(0, context.input(0));
                                          }));

Value RankChecked(Value x, const std::string& name, RankRange range) {
  const Attrs attrs{{"input", name}, {"min", range.min}, {"max", range.max}};
  return x.graph().Apply(kPrimCheckRank, {x}, attrs).output();
}

void Expand(FuncGraph& graph, const CNode& composite, Edits& edits) {
  const size_t first_added = graph.nodes().size();
  std::vector<Argument> inputs = composite.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputDef& def = composite.primitive->inputs[i];
    if (def.rank.min == RankRange().min && def.rank.max == RankRange().max) continue;
    for (Value& input : inputs[i]) {
      if (!input.abstract().shape.has_rank()) input = RankChecked(input, def.name, def.rank);
    }
  }
  const auto outputs = ExpandContext::Run(graph, *composite.primitive, inputs, composite.attrs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].size() != composite.outputs[i].size()) {
      Fail(ErrorKind::kInternal, "its expansion and its inference give different outputs");
    }
    for (const Value old : composite.list(i)) {
      const Value given = outputs[i][old.element];
      ExpectSameType(old, given);
      // A variable may be updated before the result is read.
      edits.Replace(old, IsVariable(given) ? RankChecked(given, "", {}) : given);
    }
  }
  const std::string& whole = composite.origin.whole;
  edits.Adopt(first_added, composite, {whole.empty() ? Describe(composite) : whole});
}

/// Leaves the composites that expansions have added.
bool ExpandOnce(FuncGraph& graph, const SessionOptions& options) {
  Edits edits(graph);
  for (size_t id = 0; id < edits.old_count(); ++id) {
    const auto* call = graph.nodes()[id]->as<CNode>();
    if (call == nullptr || call->primitive->expand == nullptr) continue;
    if (!options.expand && FindKernel(*call, DeviceWanted(*call, options.device))) continue;
    Within([&] { return Describe(*call); }, [&] { Expand(graph, *call, edits); });
  }
  return edits.Commit();
}

}  // namespace

bool ExpandComposites(FuncGraph& graph, const SessionOptions& options) {
  constexpr int kDeepest = 32;
  int depth = 0;
  for (; ExpandOnce(graph, options); ++depth) {
    if (depth == kDeepest) Fail(ErrorKind::kInternal, "the expansion of a composite never ends");
  }
  return depth > 0;
}

}  // namespace sporadic
