#include "passes/edits.h"

#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <ranges>

#include "passes/passes.h"

namespace sporadic {

/// Copies the nodes that are needed, each after those that it reads.
class Edits::Builder {
 public:
  explicit Builder(const Edits& edits)
      : edits_(&edits),
        nodes_(edits.graph_->nodes()),
        marks_(nodes_.size()),
        copier_(*edits.graph_) {}

  FuncGraph Build() && {
    // In graph order, so that a long chain of replacements is followed only once.
    for (const auto& [old, replacement] : edits_->replacements_) {
      const auto earlier = resolved_.find(replacement);
      resolved_[old] = earlier != resolved_.end() ? earlier->second : edits_->Resolve(replacement);
    }
    FindLiveNodes();
    PassOnNames();
    auto replaced = edits_->replacements_.begin();
    for (const AnfNode* node : nodes_.first(edits_->old_count_)) {
      Emit(*node);
      for (; replaced != edits_->replacements_.end() && replaced->first.node == node; ++replaced) {
        Emit(*Resolve(replaced->second).node);
      }
    }
    for (const auto& [name, value] : edits_->graph_->outputs()) {
      copier_.target().Output(name, MapParts(value, [&](Value part) { return CopyOf(part); }));
    }
    return std::move(copier_.target());
  }

 private:
  enum class Mark : uint8_t { kDead, kLive, kWaiting, kCopied };

  Value Resolve(Value value) const {
    const auto found = resolved_.find(value);
    return found != resolved_.end() ? found->second : value;
  }

  Value CopyOf(Value value) const { return copier_(Resolve(value)); }

  void PushInputs(const AnfNode& node) {
    const auto* call = node.as<CNode>();
    if (call == nullptr) return;
    const auto start = std::ssize(pending_);
    for (const Value input : call->inputs | std::views::join) {
      pending_.push_back(Resolve(input).node);
    }
    std::reverse(pending_.begin() + start, pending_.end());  // So that the first is taken first.
  }

  void FindLiveNodes() {
    for (const auto& [name, value] : edits_->graph_->outputs()) {
      for (const Value part : PartsOf(value)) pending_.push_back(Resolve(part).node);
    }
    for (const AnfNode* node : nodes_.first(edits_->old_count_)) {
      if (IsAlwaysLive(*node)) pending_.push_back(node);
    }
    while (!pending_.empty()) {
      const AnfNode& node = *pending_.back();
      pending_.pop_back();
      if (std::exchange(marks_[node.id], Mark::kLive) == Mark::kDead) PushInputs(node);
    }
  }

  /// A new node gets the name of the last one that it replaces, if that is gone.
  void PassOnNames() {
    const AnfNode* giver = nullptr;
    for (const auto& [old, replacement] : edits_->replacements_) {
      if (old.node == giver || marks_[old.node->id] != Mark::kDead) continue;
      if (!edits_->IsNew(*replacement.node)) continue;
      giver = old.node;
      inherited_names_[replacement.node] = giver->name;
    }
  }

  void Emit(const AnfNode& wanted) {
    for (pending_ = {&wanted}; !pending_.empty();) {
      const AnfNode& node = *pending_.back();
      if (marks_[node.id] == Mark::kLive) {
        marks_[node.id] = Mark::kWaiting;
        PushInputs(node);
        continue;
      }
      pending_.pop_back();
      if (marks_[node.id] != Mark::kWaiting) continue;
      Copy(node);
      marks_[node.id] = Mark::kCopied;
    }
  }

  void Copy(const AnfNode& node) {
    const auto* call = node.as<CNode>();
    if (call == nullptr && !edits_->IsNew(node)) {
      copier_.Copy(node);
    } else if (call == nullptr) {
      const auto* constant = node.as<ValueNode>();
      if (constant == nullptr)
        Fail(ErrorKind::kInternal, "a rule has added an input or a variable");
      copier_.target().Constant(OptionsOfNew(node, "constant").name, constant->value);
      copier_.Replace(node, *copier_.target().nodes().back());
    } else {
      std::vector<Argument> inputs = call->inputs;
      for (Value& input : inputs | std::views::join) {
        if (marks_[Resolve(input).node->id] != Mark::kCopied) {
          Fail(ErrorKind::kInternal, "rules have made {} depend on itself", Describe(*call));
        }
        input = CopyOf(input);
      }
      NodeOptions options =
          edits_->IsNew(node) ? OptionsOfNew(node, call->primitive->name) : call->options();
      copier_.Replace(node, copier_.target().Apply(call->primitive, std::move(inputs), call->attrs,
                                                   std::move(options)));
    }
  }

  NodeOptions OptionsOfNew(const AnfNode& node, const std::string& kind) const {
    const size_t index = node.id - edits_->old_count_;
    if (index >= edits_->adoptions_.size() || edits_->adoptions_[index].old == nullptr) {
      Fail(ErrorKind::kInternal, "a rule uses a node that it added for another match");
    }
    const auto& [old, origin] = edits_->adoptions_[index];
    const auto inherited = inherited_names_.find(&node);
    return {inherited != inherited_names_.end() ? inherited->second
                                                : copier_.FreshName(old->name + "/" + kind),
            old->device, origin};
  }

  const Edits* edits_;
  std::span<const AnfNode* const> nodes_;
  std::map<Value, Value, InGraphOrder> resolved_;
  std::vector<Mark> marks_;
  std::vector<const AnfNode*> pending_;
  std::map<const AnfNode*, std::string> inherited_names_;
  GraphCopier copier_;
};

Value Edits::Resolve(Value value) const {
  for (auto found = replacements_.find(value); found != replacements_.end();
       found = replacements_.find(value)) {
    value = found->second;
  }
  return value;
}

void Edits::Adopt(size_t first, const CNode& old, const Origin& origin) {
  adoptions_.resize(first - old_count_);
  adoptions_.resize(graph_->nodes().size() - old_count_, {&old, origin});
}

void Edits::Replace(Value old, Value replacement) { replacements_[old] = replacement; }

bool Edits::Commit() {
  if (!replacements_.empty()) {
    *graph_ = Builder(*this).Build();
  } else if (graph_->nodes().size() > old_count_) {
    *graph_ = EliminateDeadCode(*graph_);  // What rules have added before they gave up.
  }
  return !replacements_.empty();
}

void ExpectSameType(Value old, Value replacement) {
  if (!replacement.defined() || &replacement.graph() != &old.graph()) {
    Fail(ErrorKind::kInternal, "it gives no value of the graph for {}", Quote(ToString(old)));
  }
  const Abstract& was = old.abstract();
  const Abstract& is = replacement.abstract();
  if (was.dtype != is.dtype || !MayBeEqual(was.shape, is.shape)) {
    Fail(ErrorKind::kInternal, "it gives {} for {}, which is {}", is, Quote(ToString(old)), was);
  }
}

}  // namespace sporadic
