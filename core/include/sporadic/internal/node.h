#pragma once

#include <sporadic/ir.h>

#include <string>
#include <string_view>
#include <vector>

// What the library's own rooms ask of nodes and primitives.

namespace sporadic {

/// Checks `inputs` against the declaration, and runs the infer function.
std::vector<std::vector<Abstract>> Infer(const Primitive& primitive, const Attrs& attrs,
                                         std::vector<std::vector<Abstract>> inputs);
/// Checks `attrs` against the declaration, and adds the defaults.
Attrs CompleteAttrs(const Primitive& primitive, Attrs attrs);

/// How a message names a node: `node "pool" (SparseSegmentMean)`.
SPORADIC_API std::string Describe(std::string_view node_name, const Primitive& primitive);
inline std::string Describe(const CNode& node) { return Describe(node.name, *node.primitive); }

/// The names of a node's outputs or sparse parts.
std::vector<std::string> OutputNames(const AnfNode& node);
bool IsList(const AnfNode& node, size_t output);
bool IsVariable(Value value);
inline bool HasOwnState(const Primitive& primitive) {
  return primitive.stateful && primitive.initial_state != nullptr;
}

}  // namespace sporadic
