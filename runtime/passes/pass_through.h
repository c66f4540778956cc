#pragma once

#include <sporadic/graph.h>

#include <string>

// Nodes that give their input as it is, on any device. No user's graph holds them.

namespace sporadic {

/// It refuses a rank outside `range`, calling its input `name`.
Value RankChecked(Value x, const std::string& name, RankRange range);

/// Inference takes its result to have `shape`, which must admit the real one.
Value Declared(Value x, const Shape& shape, NodeOptions options = {});

}  // namespace sporadic
