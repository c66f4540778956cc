#pragma once

#include <sporadic/graph.h>

#include <initializer_list>
#include <string_view>
#include <vector>

namespace sporadic {

/// What matching needs to know about each node of a graph.
struct NodeFacts {
  /// Nodes may be fused only with those of the same region: our CPU kernels run them, and no
  /// stateful node comes between them. Other nodes have `kNoRegion`.
  static constexpr size_t kNoRegion = SIZE_MAX;
  size_t region = kNoRegion;
  /// How many inputs and graph outputs read any of its outputs.
  size_t uses = 0;
};

/// A value met on the way back from the last node of a pattern, or nothing if the graph has
/// departed from that pattern. Each question put to nothing is answered with nothing, or with no.
class Term {
 public:
  Term() = default;
  Term(const CNode& last, const std::vector<NodeFacts>& facts)
      : value_(last.output()), facts_(&facts), region_(facts[last.id].region) {}

  explicit operator bool() const { return value_.defined(); }
  Value value() const { return value_; }
  const Shape& shape() const { return value_.abstract().shape; }
  /// The node that gives it, if that may be fused; or null.
  const CNode* node() const;

  /// Itself, if it is that output of such a node.
  Term Of(PrimitivePtr primitive, size_t output = 0) const;
  /// Itself, if its node has that attribute.
  Term With(std::string_view name, const Attr& attr) const;
  /// Itself, if the outputs of its node are read no more than this often.
  Term Used(size_t times) const;
  /// An input of its node, or an element of a list input.
  Term operator[](size_t input) const { return At(input, 0); }
  Term At(size_t input, size_t element) const;
  /// Another output of its node.
  Term Sibling(size_t output) const;

  bool Is(const Term& other) const { return *this && value_ == other.value_; }
  /// Whether it is a constant of that rank with these elements.
  bool IsScalar(double element) const { return Holds(0, {element}); }
  bool IsVector(std::initializer_list<double> elements) const { return Holds(1, elements); }
  /// The elements, if it is a constant; or null.
  const Tensor* constant() const;

 private:
  Term Beside(Value value) const;
  bool Holds(int64_t rank, std::initializer_list<double> elements) const;

  Value value_;
  const std::vector<NodeFacts>* facts_ = nullptr;
  size_t region_ = NodeFacts::kNoRegion;
};

}  // namespace sporadic
