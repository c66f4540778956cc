#pragma once

#include <sporadic/graph.h>

#include <array>
#include <string>
#include <vector>

// A composite is an operator that is defined by its expansion into others. That gives it inference,
// a gradient and every device. A kernel of its own is optional, and must agree with the expansion.

namespace sporadic {

/// The view of an expansion, which adds nodes to the graph of its inputs. Their dtypes and ranks
/// fit the declaration, but any dim may be unknown: the nodes must make all other checks.
class SPORADIC_API ExpandContext {
 public:
  /// Expands one application of a composite, and returns the values of each of its outputs.
  static std::vector<Argument> Run(FuncGraph& graph, const Primitive& composite,
                                   const std::vector<Argument>& inputs, const Attrs& attrs);

  FuncGraph& graph() const { return *graph_; }
  /// Undefined for an optional input that is left out.
  Value input(size_t index) const { return list(index).empty() ? Value() : list(index)[0]; }
  const std::vector<Value>& list(size_t index) const { return inputs_->at(index); }
  /// The first inputs, for a structured binding.
  template <size_t kCount>
  std::array<Value, kCount> inputs() const {
    std::array<Value, kCount> first;
    for (size_t index = 0; index < kCount; ++index) first[index] = input(index);
    return first;
  }

  const Attrs& attrs() const { return *attrs_; }
  bool has_attr(std::string_view name) const { return attrs_->contains(name); }
  template <class T>
  const T& attr(const std::string& name) const {
    return std::get<T>(attrs_->at(name));
  }

  /// Gives an output, or one more element of a list output.
  void AddOutput(size_t index, Value value) { outputs_.at(index).push_back(value); }

 private:
  ExpandContext(FuncGraph& graph, const std::vector<Argument>& inputs, const Attrs& attrs)
      : graph_(&graph), inputs_(&inputs), attrs_(&attrs) {}

  FuncGraph* graph_;
  const std::vector<Argument>* inputs_;
  const Attrs* attrs_;
  std::vector<Argument> outputs_;
};

}  // namespace sporadic
