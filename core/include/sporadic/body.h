#pragma once

#include <sporadic/graph.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

// A body is a graph in an attribute of a node. Its inputs and outputs are dense and go by position,
// and it has no variables and no stateful nodes.

namespace sporadic {

/// A body may hold bodies, up to this depth. A file of such a graph is within the nesting limit.
inline constexpr int kDeepestBody = 16;

/// A copy of `graph`, which shares its constants.
SPORADIC_API Body MakeBody(const FuncGraph& graph);

/// A body, and the values of the graph around it that its last inputs stand for.
struct Closure {
  Body body;
  std::vector<Value> captured;
};

/// Copies the nodes that compute `results` into a body, whose first inputs are `parameters`. Any
/// other value is captured unless its node `is_inside`.
SPORADIC_API Closure Outline(std::span<const Value> parameters, std::span<const Value> results,
                             const std::function<bool(const AnfNode&)>& is_inside);

/// While it lives, the nodes that are added to a graph are for a body. They may use any value of
/// that graph. When it ends they are removed, and their values are no longer valid.
class SPORADIC_API BodyBuilder {
 public:
  explicit BodyBuilder(FuncGraph& graph);
  BodyBuilder(const BodyBuilder&) = delete;
  BodyBuilder& operator=(const BodyBuilder&) = delete;
  ~BodyBuilder();

  /// The next input of the body. Its name starts with `stem`.
  Value Input(const std::string& stem, DType dtype, Shape shape);
  Closure Finish(std::span<const Value> results) const;

 private:
  FuncGraph* graph_;
  size_t first_;
  std::vector<Value> parameters_;
};

}  // namespace sporadic
