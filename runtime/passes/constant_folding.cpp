#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/registry.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "passes/passes.h"
#include "scheduler_pool.h"

namespace sporadic {
namespace {

/// By node: whether it is a constant, or can be computed from constants.
std::vector<bool> FindFixedNodes(const FuncGraph& graph, const SessionOptions& options) {
  std::vector<bool> fixed(graph.nodes().size());
  const auto is_fixed = [&](const Argument& argument) {
    return std::ranges::all_of(argument, [&](Value value) { return bool{fixed[value.node->id]}; });
  };
  const auto can_fold = [&](const CNode& call) {
    const Primitive& primitive = *call.primitive;
    if (primitive.stateful || primitive.runs_bodies) return false;
    if (options.expand && primitive.expand != nullptr) return false;
    return std::ranges::all_of(call.inputs, is_fixed) && FindKernel(call, kCpu);
  };
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    fixed[node->id] = call == nullptr ? node->as<ValueNode>() != nullptr : can_fold(*call);
  }
  return fixed;
}

/// The values computed from constants that the rest of the graph uses, in graph order.
std::vector<Value> FindFrontier(const FuncGraph& graph, const std::vector<bool>& fixed) {
  std::vector<Value> used;
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr || fixed[node->id]) continue;
    for (const Argument& argument : call->inputs)
      std::ranges::copy(argument, std::back_inserter(used));
  }
  for (const auto& [name, value] : graph.outputs()) {
    std::ranges::copy(PartsOf(value), std::back_inserter(used));
  }
  std::erase_if(used, [&](Value value) {
    return !fixed[value.node->id] || value.node->as<CNode>() == nullptr;
  });
  std::ranges::sort(used, InGraphOrder());
  used.erase(std::unique(used.begin(), used.end(), std::mem_fn(&Value::is)), used.end());
  return used;
}

/// Runs the fixed nodes as a graph of their own, so that buffers return at their last use.
TensorMap Evaluate(const FuncGraph& graph, const std::vector<bool>& fixed,
                   const std::vector<Value>& wanted, const ThreadPool& threads,
                   int64_t memory_limit, const Watch& watch) {
  if (wanted.empty()) return {};
  GraphCopier copier(graph);
  for (const auto& node : graph.nodes()) {
    if (!fixed[node->id]) continue;
    if (const auto* call = node->as<CNode>()) {
      copier.CopyToDevice(*call, kCpu);
    } else {
      copier.Copy(*node);
    }
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    copier.target().Output(std::to_string(i), copier(wanted[i]));
  }
  const Plan plan = MakePlan(copier.target(), memory_limit, watch);
  return SchedulerPool(plan, threads).Run({.watch = &watch});
}

}  // namespace

FuncGraph FoldConstants(const FuncGraph& graph, const SessionOptions& options, int64_t& room,
                        const ThreadPool& threads, const Watch& watch) {
  const std::vector<bool> fixed = FindFixedNodes(graph, options);
  const std::vector<Value> frontier = FindFrontier(graph, fixed);
  const TensorMap results = Evaluate(graph, fixed, frontier, threads, room, watch);
  for (const auto& [name, value] : results)
    room -= std::min(room, std::get<Tensor>(value).byte_size());

  GraphCopier copier(graph);
  size_t next = 0;
  for (const auto& node : graph.nodes()) {
    if (!fixed[node->id] || node->as<CNode>() == nullptr) copier.Copy(*node);
    for (; next < frontier.size() && frontier[next].node == node; ++next) {
      std::string name = ToString(frontier[next]);
      if (name != node->name) name = copier.FreshName(name);
      const auto& value = std::get<Tensor>(results.begin()[static_cast<ptrdiff_t>(next)].second);
      copier.Replace(frontier[next], copier.target().Constant(name, value));
    }
  }
  return copier.Finish();
}

}  // namespace sporadic
