#pragma once

#include <sporadic/graph.h>
#include <sporadic/internal/node.h>

#include <set>
#include <string>
#include <vector>

namespace sporadic {

/// The values that vary with some sources through floats alone, and so pass a gradient to them.
class Dependence {
 public:
  /// It knows of the nodes that the graph has now.
  Dependence(const FuncGraph& graph, const std::vector<Value>& sources);
  /// Learns of the nodes from the id `first` on.
  void Extend(const FuncGraph& graph, size_t first);

  bool Includes(Value value) const;
  bool IncludesAnInput(const CNode& node) const { return is_fed_[node.id]; }

 private:
  std::set<Value, InGraphOrder> sources_;
  std::vector<bool> is_fed_;
};

/// The variables that `node` may change.
std::vector<Value> UpdatedBy(const CNode& node);

/// Why no gradient of `of` reaches `source`, naming the node in its way.
std::string WhyUnreached(Value of, Value source);

}  // namespace sporadic
