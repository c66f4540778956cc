#pragma once

#include <sporadic/graph.h>
#include <sporadic/internal/node.h>

#include <map>
#include <vector>

namespace sporadic {

/// Replacements for values of a graph, by old values or by nodes that are added to that same graph.
class Edits {
 public:
  explicit Edits(FuncGraph& graph) : graph_(&graph), old_count_(graph.nodes().size()) {}

  size_t old_count() const { return old_count_; }
  bool IsNew(const AnfNode& node) const { return node.id >= old_count_; }
  /// What stands for `value` by now.
  Value Resolve(Value value) const;

  /// The nodes from the id `first` on take the place of `old`: they get its device and `origin`,
  /// and names like its own.
  void Adopt(size_t first, const CNode& old, const Origin& origin);
  void SetOrigin(const CNode& added, Origin origin) {
    adoptions_[added.id - old_count_].origin = std::move(origin);
  }
  void Replace(Value old, Value replacement);

  /// Rebuilds the graph from what is still needed, unless nothing was replaced. A new node runs
  /// where the first that it replaces did.
  bool Commit();

 private:
  class Builder;

  struct Adoption {
    const CNode* old = nullptr;
    Origin origin = {};
  };

  FuncGraph* graph_;
  size_t old_count_;
  std::map<Value, Value, InGraphOrder> replacements_;
  std::vector<Adoption> adoptions_;  // For each new node.
};

/// Refuses a `replacement` that cannot be what `old` is. That is the fault of who made it.
void ExpectSameType(Value old, Value replacement);

}  // namespace sporadic
