#pragma once

#include <sporadic/rewrite.h>
#include <sporadic/session.h>

#include <functional>
#include <string>

#include "thread_pool.h"

// Each pass makes a new graph with the same inputs, variables and outputs, and the same results.

namespace sporadic {

inline bool IsAlwaysLive(const AnfNode& node) {
  const auto* call = node.as<CNode>();
  return call != nullptr ? call->primitive->stateful : node.as<Parameter>() != nullptr;
}

/// The device that a node asks for, by itself or through the session.
inline const std::string& DeviceWanted(const CNode& node, const std::string& of_session) {
  return node.device.empty() ? of_session : node.device;
}

/// Drops the constants and nodes that no output and no stateful node needs.
FuncGraph EliminateDeadCode(const FuncGraph& graph);

/// Merges equal small constants, and nodes that apply one primitive to the same values.
FuncGraph EliminateCommonSubexpressions(const FuncGraph& graph);

/// Runs on the CPU the nodes that depend on constants alone, and puts their results in their place.
/// A node that refuses its constants does so here. `room` limits that run, and shrinks by its
/// results.
FuncGraph FoldConstants(const FuncGraph& graph, const SessionOptions& options, int64_t& room,
                        const ThreadPool& threads, const Watch& watch);

// These change the graph in place and leave no dead code. A bool says whether they changed it.

/// Shows each node to the registered rules of a stage. `device` is the session's.
bool ApplyRules(FuncGraph& graph, Stage stage, const std::string& device);

/// The raising rules that name no device, so that the graph can still be saved.
void RaiseForAnyDevice(FuncGraph& graph);

/// Puts its expansion in the place of each composite that its device has no kernel for.
bool ExpandComposites(FuncGraph& graph, const SessionOptions& options);

/// Names the CPU as the device of the light work around strings. On another device that would cost
/// more in copies and waits than it saves.
FuncGraph KeepWorkOnStringsOnHost(const FuncGraph& graph, const SessionOptions& options);

/// Gives the form in which a node runs one of its bodies, with inputs and outputs in `memory`.
using BodyCompiler =
    std::function<FuncGraph(const FuncGraph& body, const CNode& owner, const std::string& memory)>;

/// Gives each node a device, and inserts a copy wherever a value changes memory. Unless `boundary`
/// is empty, all inputs and outputs are in the memory of that device.
FuncGraph Place(const FuncGraph& graph, const SessionOptions& options, const std::string& boundary,
                const BodyCompiler& compile_body);

/// Lets inference know just as much of a placed body's results as it did of the user's `body`, so
/// that its node is inferred the same way.
FuncGraph KeepResultShapes(FuncGraph placed, const FuncGraph& body, const std::string& boundary);

}  // namespace sporadic
