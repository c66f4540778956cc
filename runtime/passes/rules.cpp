#include <sporadic/body.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/registry.h>
#include <sporadic/internal/rules.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "passes/edits.h"
#include "passes/passes.h"

namespace sporadic {
namespace {

/// One walk over a graph, from its outputs back, so that the nodes within a match are never shown.
class RuleWalk final : public RewriteContext {
 public:
  RuleWalk(FuncGraph& graph, const std::string& device)
      : graph_(&graph), device_(&device), edits_(graph), facts_(graph.nodes().size()) {
    for (const AnfNode* node : graph.nodes()) {
      const auto* call = node->as<CNode>();
      if (call == nullptr) continue;
      for (const Value input : call->inputs | std::views::join) {
        facts_[input.node->id].readers.push_back(call);
      }
      Facts& facts = facts_[call->id];
      facts.is_needed = facts.is_closed = call->primitive->stateful;
      if (call->primitive->stateful) ++updates_;
      facts.updates_before = updates_;
      facts.overridden_at = OverriddenAt(*call, DeviceOf(*call));
    }
    for (const auto& [name, value] : graph.outputs()) {
      for (const Value part : PartsOf(value)) {
        facts_[part.node->id].readers.push_back(nullptr);
        facts_[part.node->id].is_needed = true;
      }
    }
  }

  bool Run(const std::vector<RegisteredRule>& rules) {
    for (size_t id = facts_.size(); id-- > 0;) {
      node_ = graph_->nodes()[id]->as<CNode>();
      if (node_ == nullptr || !facts_[id].is_needed) continue;
      const bool is_replaced =
          std::ranges::any_of(rules, [&](const RegisteredRule& rule) { return Try(rule); });
      if (!is_replaced) NeedInputs(*node_);
    }
    return edits_.Commit();
  }

  const CNode& node() const override { return *node_; }

  void Replace(Value old, Value replacement) override {
    const auto* call = old.defined() ? old.node->as<CNode>() : nullptr;
    if (call == nullptr || &old.graph() != graph_ || !IsOpen(*call)) {
      Fail(ErrorKind::kInternal, "it replaces {}, which is not open to it", Quote(ToString(old)));
    }
    ExpectSameType(old, replacement);
    proposed_[old] = replacement;
  }

  bool IsOpen(const CNode& other) const override {
    if (other.id > node_->id) return false;
    const Facts& facts = facts_[other.id];
    return !facts.is_closed && facts.updates_before == facts_[node_->id].updates_before &&
           facts.overridden_at < rule_->registration && DeviceOf(other) == DeviceOf(*node_);
  }

  const std::vector<const CNode*>& ReadersOf(const AnfNode& other) const override {
    static const std::vector<const CNode*> none;
    return edits_.IsNew(other) ? none : facts_[other.id].readers;
  }

  std::any& memo() override { return memos_[rule_]; }

 private:
  struct Facts {
    std::vector<const CNode*> readers;
    size_t updates_before = 0;
    uint64_t overridden_at = 0;
    bool is_needed = false;
    bool is_closed = false;
  };

  const std::string& DeviceOf(const CNode& call) const { return DeviceWanted(call, *device_); }

  void NeedInputs(const CNode& call) {
    for (const Value input : call.inputs | std::views::join) Need(input);
  }

  void Need(Value value) {
    const AnfNode& node = *edits_.Resolve(value).node;
    if (!edits_.IsNew(node)) facts_[node.id].is_needed = true;
  }

  /// Whether the rule has replaced the node.
  bool Try(const RegisteredRule& rule) {
    rule_ = &rule;
    if (!rule.device.empty() && rule.device != KindOf(DeviceOf(*node_))) return false;
    if (node_->outputs.empty() || !IsOpen(*node_)) return false;
    const size_t first_added = graph_->nodes().size();
    proposed_.clear();
    Within([&] { return fmt::format("the rule {}, at {}", Quote(rule.name), Describe(*node_)); },
           [&] {
             if (rule.apply == nullptr) Fail(ErrorKind::kInternal, "it has no function");
             rule.apply(*this);
           });
    if (proposed_.empty()) return false;
    std::vector<const CNode*> added;
    for (const AnfNode* node : graph_->nodes().subspan(first_added)) {
      if (const auto* call = node->as<CNode>()) added.push_back(call);
    }
    if (!CanRun(added) || ReadsVariableLate() || IsCircular()) return false;

    edits_.Adopt(first_added, *node_, OriginOf(added));
    // Such a node has all the old inputs, and what the other new ones derive from them.
    if (const Body old =
            added.size() > 1 && rule.stage == Stage::kFuse ? Replaced(*added.back()) : nullptr)
      edits_.SetOrigin(*added.back(), {node_->origin.whole, old});
    for (const auto& [old, replacement] : proposed_) {
      edits_.Replace(old, replacement);
      facts_[old.node->id].is_closed = true;
      facts_[old.node->id].is_needed = false;
      Need(replacement);
    }
    for (const CNode* call : added) NeedInputs(*call);
    return facts_[node_->id].is_closed;
  }

  bool CanRun(const std::vector<const CNode*>& added) const {
    return std::ranges::all_of(added, [&](const CNode* call) {
      return !call->primitive->stateful &&
             (rule_->stage == Stage::kSimplify || FindKernel(*call, DeviceOf(*node_)));
    });
  }

  /// A variable that stood for a node's result would be read after later updates.
  bool ReadsVariableLate() const {
    return facts_[node_->id].updates_before < updates_ &&
           std::ranges::any_of(proposed_ | std::views::values, IsVariable);
  }

  bool IsCircular() {
    // No node needs a later one, unless the replacement of several has tied them together.
    size_t earliest = proposed_.begin()->first.node->id;
    if (earliest < node_->id) earliest = earliest_tied_ = std::min(earliest, earliest_tied_);
    std::set<const AnfNode*> seen;
    std::vector<Value> pending;
    std::ranges::copy(proposed_ | std::views::values, std::back_inserter(pending));
    while (!pending.empty()) {
      const Value value = edits_.Resolve(pending.back());
      pending.pop_back();
      if (proposed_.contains(value)) return true;
      const auto* call = value.node->as<CNode>();
      if (call == nullptr || call->id < earliest || !seen.insert(call).second) continue;
      std::ranges::copy(call->inputs | std::views::join, std::back_inserter(pending));
    }
    return false;
  }

  Origin OriginOf(const std::vector<const CNode*>& added) const {
    const std::string& whole = node_->origin.whole;
    if (added.size() != 1) return {whole.empty() ? Describe(*node_) : whole};
    if (added[0]->primitive->is_its_body) return {};
    return {whole, Replaced(*added[0])};
  }

  /// The nodes that the proposal replaces, on the inputs of `added`; or null.
  Body Replaced(const CNode& added) const {
    std::vector<Value> inputs;
    std::vector<Value> results;
    std::ranges::copy(added.inputs | std::views::join, std::back_inserter(inputs));
    std::ranges::copy(proposed_ | std::views::keys, std::back_inserter(results));
    // A search that has missed the inputs would otherwise copy the whole graph.
    auto visits_left = 256 * (std::ssize(inputs) + 1);
    const auto is_inside = [&](const AnfNode& node) {
      const auto* call = node.as<CNode>();
      return call == nullptr || (--visits_left > 0 && IsOpen(*call));
    };
    try {
      const auto [body, captured] = Outline(inputs, results, is_inside);
      return captured.empty() ? body : nullptr;
    } catch (const Error&) {
      return nullptr;  // Their inference needs the value of a constant that is now an input.
    }
  }

  FuncGraph* graph_;
  const std::string* device_;
  Edits edits_;
  std::vector<Facts> facts_;
  size_t updates_ = 0;
  size_t earliest_tied_ = SIZE_MAX;
  const CNode* node_ = nullptr;
  const RegisteredRule* rule_ = nullptr;
  std::map<Value, Value, InGraphOrder> proposed_;
  std::map<const RegisteredRule*, std::any> memos_;
};

}  // namespace

void RaiseForAnyDevice(FuncGraph& graph) {
  std::vector<RegisteredRule> rules = RulesOf(Stage::kRaise);
  std::erase_if(rules, [](const RegisteredRule& rule) { return !rule.device.empty(); });
  const std::string device = kCpu;
  RuleWalk(graph, device).Run(rules);
}

bool ApplyRules(FuncGraph& graph, Stage stage, const std::string& device) {
  std::map<int, std::vector<RegisteredRule>, std::greater<>> by_priority;
  for (const RegisteredRule& rule : RulesOf(stage)) by_priority[rule.priority].push_back(rule);
  bool has_changed = false;
  for (const auto& [priority, rules] : by_priority)
    has_changed |= RuleWalk(graph, device).Run(rules);
  return has_changed;
}

}  // namespace sporadic
