#pragma once

#include <sporadic/infer.h>
#include <sporadic/primitive.h>
#include <sporadic/sparse.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// The nodes of a graph in A-normal form. <sporadic/graph.h> builds them; afterwards they are const.

namespace sporadic {

class AnfNode;
class FuncGraph;

/// One tensor of a graph. Like an iterator, it is valid as long as its graph lives.
struct SPORADIC_API Value {
  const AnfNode* node = nullptr;
  size_t output = 0;   ///< Which output of the node, or which part of a sparse value.
  size_t element = 0;  ///< Within a list output.

  bool defined() const { return node != nullptr; }
  FuncGraph& graph() const;
  const Abstract& abstract() const;
  /// Whether both are the same tensor. `==` compares their elements, in a node.
  bool is(Value other) const {
    return node == other.node && output == other.output && element == other.element;
  }
  /// A dim as an int64 scalar of the graph, so it need not be known before a run. A negative axis
  /// counts from the end.
  Value size(int64_t axis) const;
};

using CooValue = Coo<Value>;
using CsrValue = Csr<Value>;
using AnyValue = AnyLayout<Value>;

/// The reference that a graph file would use, such as "h" or "adj.indptr".
SPORADIC_API std::string ToString(Value value);

class SPORADIC_API AnfNode {
 public:
  virtual ~AnfNode() = default;

  std::string name;
  size_t id = 0;  ///< Its position in the graph; a node uses only earlier ones.
  /// For each output or sparse part its abstract value, or one for each element of a list.
  std::vector<std::vector<Abstract>> outputs;

  /// These refuse an output that the node lacks.
  Value output(size_t index = 0) const;
  std::vector<Value> list(size_t index = 0) const;

  /// This node as a `Parameter`, `ValueNode` or `CNode`, or null if it is of another kind.
  template <class Node>
  const Node* as() const {
    return dynamic_cast<const Node*>(this);
  }

 private:
  friend class FuncGraph;
  friend struct Value;
  FuncGraph* graph_ = nullptr;
};

/// An input, fed anew to each run, or a variable, which lasts between runs.
struct SPORADIC_API Parameter final : AnfNode {
  TensorSpec spec;
  std::optional<AnyTensor> initial_value;  ///< Of a variable.

  bool is_variable() const { return initial_value.has_value(); }
};

/// A constant.
struct SPORADIC_API ValueNode final : AnfNode {
  AnyTensor value;
};

/// What a node gets for one declared input: a value, a list of them, or none if it is left out.
struct Argument : std::vector<Value> {
  Argument() = default;
  Argument(std::initializer_list<Value> list) : vector(list) {}
  Argument(Value value) : vector{value} {}                        // NOLINT(*-explicit-*)
  Argument(std::vector<Value> list) : vector(std::move(list)) {}  // NOLINT(*-explicit-*)
};

/// For a node that a pass has made: what lets its errors name the user's own nodes.
struct Origin {
  /// How messages name the node that this is one step of, such as a composite.
  std::string whole = {};
  /// The nodes that this one has replaced, on the same inputs. If it refuses those, these run.
  Body replaced = {};
};

struct NodeOptions {
  std::string name = {};    ///< For references and messages. Empty for a generated one.
  std::string device = {};  ///< Empty for the session's.
  Origin origin = {};       ///< For passes.
};

/// One primitive, applied to earlier values.
struct SPORADIC_API CNode final : AnfNode {
  explicit CNode(PrimitivePtr applied) : primitive(applied) {}

  PrimitivePtr primitive;
  std::vector<Argument> inputs;
  Attrs attrs;         ///< Defaults included.
  std::string device;  ///< Empty to leave the choice to the session.
  Origin origin;

  /// Those that a copy of it needs.
  NodeOptions options() const { return {name, device, origin}; }
};

}  // namespace sporadic
