#pragma once

#include <sporadic/graph.h>
#include <sporadic/session.h>

#include "thread_pool.h"

// Each pass makes a new graph with the same inputs, variables and outputs, and the same results.

namespace sporadic {

/// Drops the constants and nodes that no output and no stateful node needs.
FuncGraph EliminateDeadCode(const FuncGraph& graph);

/// Merges equal small constants, and nodes that apply one primitive to the same values.
FuncGraph EliminateCommonSubexpressions(const FuncGraph& graph);

/// Puts a constant in the place of each `TensorShape` node whose result inference knows.
FuncGraph FoldKnownShapes(const FuncGraph& graph);

/// Runs on the CPU the nodes that depend on constants alone, and puts their results in their place.
/// A node that refuses its constants does so here.
FuncGraph FoldConstants(const FuncGraph& graph, const ThreadPool& threads, int64_t memory_limit,
                        const Watch& watch);

/// Puts one node in the place of several that would run on the CPU, and drops dead code.
FuncGraph Fuse(const FuncGraph& graph, const SessionOptions& options);

/// Gives each node a device, and inserts a copy wherever a value changes memory.
FuncGraph Place(const FuncGraph& graph, const SessionOptions& options);

}  // namespace sporadic
