#pragma once

#include <sporadic/literal.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace sporadic {

/// An `Argument` that may have literals.
struct ArgumentLike : std::vector<ValueLike> {
  // NOLINTBEGIN(*-explicit-*)
  ArgumentLike() = default;
  ArgumentLike(const ValueLike& one) : vector(1, one) {}
  ArgumentLike(Value one) : vector(1, one) {}
  ArgumentLike(const std::vector<Value>& list) : vector(list.begin(), list.end()) {}
  // NOLINTEND(*-explicit-*)
};

/// Adds nodes whose inputs may be literals.
class LiteralNodes {
 public:
  /// Gives the name for the constant of an input. An empty one asks for a generated name.
  using Namer = std::function<std::string(const InputDef&)>;

  /// As `FuncGraph::Apply`: a refusal leaves no constant behind.
  static const CNode& Apply(FuncGraph& graph, PrimitivePtr primitive,
                            const std::vector<ArgumentLike>& inputs, Attrs attrs,
                            NodeOptions options, const Namer& name = {});
  /// The graph of the first value among `inputs`, or null.
  static FuncGraph* GraphOf(std::span<const ArgumentLike> inputs);
  static ValueLike List(std::span<const ValueLike> elements);

 private:
  static DType DTypeFor(const Primitive& primitive, std::span<const ArgumentLike> inputs,
                        size_t index, const ValueLike& literal);
  static DType SharedDType(const Primitive& primitive, std::span<const ArgumentLike> inputs,
                           const TypeRule& rule);
};

}  // namespace sporadic
