#pragma once

#include <sporadic/ir.h>

#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

// What the library's other folders ask of nodes and primitives.

namespace sporadic {

/// One node's inference. It can be repeated on other shapes and values, and then allocates nothing.
class Inference {
 public:
  /// Checks `inputs` against the declaration. `attrs` outlives this.
  Inference(const Primitive& primitive, const Attrs& attrs,
            std::vector<std::vector<Abstract>> inputs)
      : context_(primitive, attrs, std::move(inputs)) {}

  /// Takes the shape of `tensor`, and its value if the input is `shape_like`. Refuses its rank.
  void SetInput(size_t index, size_t element, const Tensor& tensor);
  /// Runs the infer function. The result lasts until the next call.
  std::vector<std::vector<Abstract>>& Run();
  /// Lets go of every tensor.
  void Forget();

 private:
  InferContext context_;
};

/// Checks `attrs` against the declaration, and adds the defaults.
Attrs CompleteAttrs(const Primitive& primitive, Attrs attrs);

/// How a message names a node: `node "pool" (SparseSegmentMean)`.
SPORADIC_API std::string Describe(std::string_view node_name, const Primitive& primitive);
SPORADIC_API std::string Describe(const CNode& node);

inline constexpr int kDeepestExpansion = 32;

/// The inference of a composite that has none of its own: that of its expansion.
void InferByExpansion(InferContext& context);
/// Whether this thread is within the expansion of a composite, whose nodes the user has not named.
bool IsExpanding();
/// Whether what is known of two shapes lets them be equal.
bool MayBeEqual(const Shape& a, const Shape& b);

/// With the names of their attributes.
std::vector<std::pair<std::string, Body>> BodiesOf(const CNode& node);
/// Refuses a graph that cannot be a body, or that nests too deeply.
void CheckBody(const Body& body);

struct InGraphOrder {
  bool operator()(Value a, Value b) const {
    return std::tie(a.node->id, a.output, a.element) < std::tie(b.node->id, b.output, b.element);
  }
};

/// `hint`, without the letters that references use, and with a number if that `is_taken`.
std::string UniqueName(std::string hint, size_t first_number,
                       const std::function<bool(const std::string&)>& is_taken);

/// The names of a node's outputs or sparse parts.
std::vector<std::string> OutputNames(const AnfNode& node);
bool IsList(const AnfNode& node, size_t output);
bool IsVariable(Value value);
inline bool IsStateful(const AnfNode& node) {
  return node.as<CNode>() != nullptr && node.as<CNode>()->primitive->stateful;
}
inline bool HasOwnState(const Primitive& primitive) {
  return primitive.stateful && primitive.initial_state != nullptr;
}

}  // namespace sporadic
