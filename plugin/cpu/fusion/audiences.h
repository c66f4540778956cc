#pragma once

#include <sporadic/rewrite.h>

#include <boost/container/flat_set.hpp>

#include <ranges>
#include <vector>

namespace sporadic::cpu {

/// Who needs each node of a graph. A run may ask for only some outputs, and must then neither need
/// the others' inputs nor meet their errors. So only nodes with the same audience may become one.
class Audiences {
 public:
  explicit Audiences(const RewriteContext& context) : sets_(context.graph().nodes().size()) {
    for (const AnfNode* node : context.graph().nodes() | std::views::reverse) {
      Set& own = sets_[node->id];
      const auto* call = node->as<CNode>();
      if (call == nullptr) continue;
      if (call->primitive->stateful) own.insert(kEveryRun);
      for (const CNode* reader : context.ReadersOf(*node)) {
        reader == nullptr ? void(own.insert(node->id)) : own.merge(Set(sets_[reader->id]));
      }
      if (own.contains(kEveryRun)) own = {kEveryRun};
      if (own.size() > kLargestSet) own = {node->id};
    }
  }

  /// It may say no for equal ones, in a graph with very many outputs.
  bool AreSame(const AnfNode& a, const AnfNode& b) const { return sets_[a.id] == sets_[b.id]; }

 private:
  /// An element stands for all the runs that need the node with that id.
  using Set = boost::container::flat_set<size_t>;
  static constexpr size_t kEveryRun = SIZE_MAX;
  static constexpr size_t kLargestSet = 64;

  std::vector<Set> sets_;
};

}  // namespace sporadic::cpu
