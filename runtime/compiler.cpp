#include "compiler.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/registry.h>

#include "passes/passes.h"

namespace sporadic {

Compiler::Compiler(SessionOptions options, const ThreadPool& threads, const Watch& watch)
    : options_(std::move(options)),
      threads_(&threads),
      watch_(&watch),
      room_of_bodies_(std::make_shared<int64_t>(options_.memory_limit)) {
  if (options_.memory_limit < 0) Fail("memory_limit = {} is negative", options_.memory_limit);
}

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
  // The inputs of a body are wherever its node runs.
  if (options_.device != kCpu && options_.fallback && !is_in_body_)
    graph = KeepWorkOnStringsOnHost(graph, options_);
  if (fuses) ApplyRules(graph, Stage::kFuse, options_.device);
  return Place(graph, options_, boundary,
               [&](const FuncGraph& body, const CNode& owner, const std::string& memory) {
                 Compiler inner = *this;
                 inner.is_in_body_ = true;
                 if (owner.primitive->is_its_body) inner.options_.optimize = false;
                 if (!owner.device.empty()) inner.options_.device = owner.device;
                 inner.options_.device_inputs = inner.options_.device_outputs = {};
                 return inner.CompileBody(body, memory);
               });
}

FuncGraph Compiler::CompileBody(const FuncGraph& body, const std::string& boundary) const {
  try {
    return KeepResultShapes(Lower(Simplify(body), boundary), body, boundary);
  } catch (const Error& error) {
    const bool is_refusal =
        error.kind() == ErrorKind::kBadInput || error.kind() == ErrorKind::kLimit;
    if (!options_.optimize || !is_refusal) throw;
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
    int64_t own_room = options_.memory_limit;
    graph = FoldConstants(graph, options_, is_in_body_ ? *room_of_bodies_ : own_room, *threads_,
                          *watch_);
    graph = EliminateDeadCode(EliminateCommonSubexpressions(graph));
    watch_->Check();
  } while (++rounds <= kMostRounds && ApplyRules(graph, Stage::kSimplify, options_.device));
}

}  // namespace sporadic
