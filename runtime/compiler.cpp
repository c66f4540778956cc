#include "compiler.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/registry.h>

#include "passes/passes.h"

namespace sporadic {

FuncGraph Compiler::Simplify(const FuncGraph& source) const {
  // An absent device is refused even if the passes would leave it nothing to do.
  FindDevice(options_.device);
  for (const auto& node : source.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr || call->device.empty()) continue;
    Within([&] { return Describe(*call); }, [&] { FindDevice(call->device); });
  }
  FuncGraph graph = EliminateDeadCode(source);
  if (!options_.optimize) return graph;
  // Folding would hide that the device has no kernel for a node on constants.
  if (!options_.fallback) Unoptimized().Lower(graph);
  Optimize(graph);
  return graph;
}

FuncGraph Compiler::Lower(const FuncGraph& simplified, const std::string& boundary) const {
  FuncGraph graph = EliminateDeadCode(simplified);
  const bool fuses = options_.optimize && options_.fuse;
  if (fuses && !options_.expand) ApplyRules(graph, Stage::kRaise, options_.device);
  if (ExpandComposites(graph, options_) && options_.optimize) {
    Optimize(graph);
    ExpandComposites(graph, options_);  // A rule may have added one.
  }
  if (fuses) ApplyRules(graph, Stage::kFuse, options_.device);
  return Place(graph, options_, boundary,
               [&](const FuncGraph& body, const CNode& owner, const std::string& memory) {
                 Compiler inner = *this;
                 if (!owner.device.empty()) inner.options_.device = owner.device;
                 inner.options_.device_inputs = inner.options_.device_outputs = {};
                 return inner.CompileBody(body, memory);
               });
}

FuncGraph Compiler::CompileBody(const FuncGraph& body, const std::string& boundary) const {
  try {
    return Lower(Simplify(body), boundary);
  } catch (const Error& error) {
    if (!options_.optimize || error.kind() == ErrorKind::kCancelled) throw;
    if (error.kind() == ErrorKind::kInternal) throw;
  }
  // A body may never run, so what folding refuses must wait until it does.
  return Unoptimized().CompileBody(body, boundary);
}

Compiler Compiler::Unoptimized() const {
  Compiler plain = *this;
  plain.options_.optimize = false;
  return plain;
}

void Compiler::Optimize(FuncGraph& graph) const {
  constexpr int kMostRounds = 16;  // Two rules might undo each other.
  int rounds = 0;
  do {
    graph = FoldConstants(graph, options_, *threads_, *watch_);
    graph = EliminateDeadCode(EliminateCommonSubexpressions(graph));
    watch_->Check();
  } while (++rounds <= kMostRounds && ApplyRules(graph, Stage::kSimplify, options_.device));
}

}  // namespace sporadic
