#pragma once

#include <sporadic/graph.h>

#include <string>
#include <vector>

namespace sporadic {

/// Builds a graph from another, node by node, remembering what each old value has become.
class GraphCopier {
 public:
  explicit GraphCopier(const FuncGraph& source)
      : source_(&source), values_(source.nodes().size()) {}

  FuncGraph& target() { return target_; }

  /// The new form of a value that has been copied or replaced.
  Value operator()(Value old) const { return values_[old.node->id][old.output][old.element]; }
  std::vector<Argument> InputsOf(const CNode& old) const;

  /// Adds `old` as it is, on the new forms of its inputs.
  const AnfNode& Copy(const AnfNode& old);
  void CopyToDevice(const CNode& old, std::string device);
  /// Lets later nodes use `replacement`, of the target, for `old`.
  void Replace(const AnfNode& old, const AnfNode& replacement);
  void Replace(Value old, Value replacement);

  /// A name like `hint` that neither graph has.
  std::string FreshName(std::string hint) const;

  /// Adds the outputs, and hands over the target.
  FuncGraph Finish();

 private:
  const FuncGraph* source_;
  FuncGraph target_;
  std::vector<std::vector<std::vector<Value>>> values_;  // By node, output and list element.
};

}  // namespace sporadic
