#pragma once

#include <sporadic/ir.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sporadic {

namespace detail {
/// Seeded, so that the names in a file cannot be chosen to collide.
struct SPORADIC_API NameHash {
  size_t operator()(std::string_view name) const;
};
}  // namespace detail

/// A computation: inputs, constants and variables, the nodes that use them, and named outputs.
/// Each addition is checked and inferred at once; a refused one leaves the graph unchanged.
class SPORADIC_API FuncGraph {
 public:
  using NamedValue = std::pair<std::string, AnyValue>;

  FuncGraph() = default;
  /// Values stay valid, and then belong to the new graph.
  FuncGraph(FuncGraph&& other) noexcept { *this = std::move(other); }
  FuncGraph& operator=(FuncGraph&& other) noexcept;
  ~FuncGraph() = default;

  Value Input(std::string name, DType dtype, Shape shape = Shape::Unknown());
  CooValue CooInput(std::string name, DType dtype, Shape shape = Shape::Unknown());
  CsrValue CsrInput(std::string name, DType dtype, Shape shape = Shape::Unknown(),
                    DType index_dtype = DType::kInt32);
  AnyValue Input(std::string name, TensorSpec spec);

  /// A borrowed tensor is copied. The name may be empty.
  Value Constant(std::string name, Tensor value);
  CooValue Constant(std::string name, CooTensor value);
  CsrValue Constant(std::string name, CsrTensor value);
  AnyValue Constant(std::string name, const AnyTensor& value);

  /// A variable keeps the dtype and shape of its initial value.
  Value Variable(std::string name, Tensor initial_value);
  AnyValue Variable(std::string name, const AnyTensor& initial_value);

  /// Adds a node of any primitive. The functions of <sporadic/ops.h> are typed forms of this. An
  /// optional input is left out by `{}`, by an undefined value, or by ending `inputs` before it.
  const CNode& Apply(PrimitivePtr primitive, std::vector<Argument> inputs, Attrs attrs = {},
                     NodeOptions options = {});

  void Output(std::string name, AnyValue value);

  std::span<const AnfNode* const> nodes() const { return nodes_; }
  std::span<const NamedValue> outputs() const { return outputs_; }
  /// The parameters that a run must be fed.
  std::vector<const Parameter*> inputs() const;
  /// These refuse an unknown name, suggesting a close one.
  const Parameter& input(std::string_view name) const;
  const AnyValue& output(std::string_view name) const;
  /// The node of that name, or null.
  const AnfNode* Find(std::string_view name) const;

 private:
  friend class Backpropagation;
  friend class BodyBuilder;
  friend class LiteralNodes;
  friend class Session;

  /// Removes the nodes from the id `first` on that `kept` does not depend on.
  void Prune(size_t first, std::span<const Value> kept);
  /// Leaves an undefined tensor in the place of each initial value.
  void ForgetInitialValues();
  const AnfNode& Append(std::unique_ptr<AnfNode> node, std::string name);
  std::string GenerateName(std::string_view stem) const;
  void ExpectOwn(Value value, std::string_view role) const;
  void ExpectNoOpenBody(std::string_view kind, std::string_view name) const;
  /// Checks the inputs that `Apply` is given, and leaves one argument for each declared input.
  std::vector<std::vector<Abstract>> Arrange(const Primitive& primitive,
                                             std::vector<Argument>& inputs) const;

  std::vector<std::unique_ptr<AnfNode>> owned_;
  std::vector<const AnfNode*> nodes_;
  std::unordered_map<std::string_view, const AnfNode*, detail::NameHash> nodes_by_name_;
  std::vector<NamedValue> outputs_;
  std::unordered_map<std::string, size_t, detail::NameHash> outputs_by_name_;
  int open_bodies_ = 0;
};

/// The graph as text, one node a line, with all that inference knows.
SPORADIC_API std::string ToString(const FuncGraph& graph);
/// The graph in Graphviz's DOT language.
SPORADIC_API std::string ToDot(const FuncGraph& graph);

}  // namespace sporadic
