#include <sporadic/composite.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include "passes/edits.h"
#include "passes/pass_through.h"
#include "passes/passes.h"

namespace sporadic {
namespace {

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
      edits.Replace(old, IsVariable(given) ? Declared(given, given.abstract().shape) : given);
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
  int depth = 0;
  for (; ExpandOnce(graph, options); ++depth) {
    if (depth == kDeepestExpansion)
      Fail(ErrorKind::kInternal, "the expansion of a composite never ends");
  }
  return depth > 0;
}

}  // namespace sporadic
