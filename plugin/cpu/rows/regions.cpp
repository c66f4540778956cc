#include <sporadic/body.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/registry.h>
#include <sporadic/rewrite.h>

#include <boost/pending/disjoint_sets.hpp>

#include <ranges>
#include <set>

#include "fusion/audiences.h"
#include "rows/builder.h"

// Finds the largest groups of nodes that keep the rows of a batch apart, and makes each one node.

namespace sporadic::cpu {
namespace {

const Primitive& FusedRows() {
  static const Primitive definition{
      .name = "FusedRows",
      .summary = "The body `nodes`, run on some rows of the batch at a time.",
      .inputs = {{.name = "inputs", .list = true}},
      .outputs = {{.name = "outputs", .list = true}},
      .attrs = {{"nodes", AttrType::kBody}, {"batch", AttrType::kInt}},
      .runs_bodies = true,
      .is_its_body = true,
      .infer = [](InferContext& context) {
        for (const auto& [name, value] : context.attr<Body>("nodes")->outputs()) {
          const Abstract& result = std::get<Value>(value).abstract();
          context.AddOutput(0, Abstract{result.dtype, result.shape});
        }
      }};
  return definition;
}
constexpr PrimitivePtr kPrimFusedRows(FusedRows);

class RowsKernel final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    const int64_t batch = context.attr<int64_t>("batch");
    program_ = RowBuilder::Build(*context.attr<Body>("nodes"),
                                 batch == kUnknown ? kAnyBatch : batch, context.lasting_memory());
  }

  void Launch(KernelContext& context) const override {
    if (program_ && program_->TryRun(context)) return;
    std::vector<Tensor> inputs(context.list_size(0));
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = context.input(0, i);
    for (size_t i = 0; Tensor & output : context.RunBody("nodes", inputs))
      context.SetOutput({0, i++}, std::move(output));
  }

 private:
  std::optional<RowProgram> program_;
};

struct RowRegion {
  int64_t batch = 0;
  std::set<const AnfNode*> nodes;  ///< With those that its members absorb.
  std::set<Value, InGraphOrder> inputs;
  std::set<Value, InGraphOrder> outputs;
};

/// The regions among the nodes from the last stateful one up to a rule's. A node's stage is how
/// often a path to it has left a region, so a region, whose nodes have one stage, is on no cycle.
class RegionFinder {
 public:
  RegionFinder(const RewriteContext& context, const Audiences& audiences)
      : context_(&context), audiences_(&audiences), nodes_(context.graph().nodes()) {
    for (first_ = context.node().id; first_ > 0 && !IsStateful(*nodes_[first_ - 1]);) --first_;
    facts_.resize(context.node().id + 1 - first_);
    groups_ = boost::disjoint_sets_with_storage<>(facts_.size());
    for (size_t id = first_; id <= context.node().id; ++id) {
      if (const auto* call = nodes_[id]->as<CNode>()) Place(*call);
    }
    for (size_t id = context.node().id + 1; id-- > first_;) {
      if (const auto* call = nodes_[id]->as<CNode>()) Collect(*call);
    }
  }

  bool Covers(const CNode& node) const { return node.id >= first_; }

  /// The region whose last output is of this node, or null.
  const RowRegion* EndingAt(const CNode& node) {
    const auto found = regions_.find(groups_.find_set(node.id - first_));
    if (found == regions_.end() || found->second.outputs.empty()) return nullptr;
    return found->second.outputs.rbegin()->node == &node ? &found->second : nullptr;
  }

 private:
  /// Building a region takes memory for each element of each of its tensors' rows.
  static constexpr int64_t kMostElements = int64_t{1} << 23;

  struct Facts {
    std::optional<RowNode> member;
    int64_t stage = 0;
    // Of the group that it leads.
    int worth = 0;
    int64_t elements = 0;
    bool is_read_inside = false;
    bool is_output = false;
    bool stays = false;  ///< As a node of its own.
  };

  Facts* FactsOf(Value value) {
    return value.node->id >= first_ ? &facts_[value.node->id - first_] : nullptr;
  }
  Facts& GroupOf(const AnfNode& node) { return facts_[groups_.find_set(node.id - first_)]; }

  /// The least stage of what reads it as a finished tensor.
  int64_t StageAfter(Value value) {
    const Facts* const facts = FactsOf(value);
    return facts == nullptr ? 0 : facts->stage + (facts->member ? 1 : 0);
  }

  /// The member that gives `value`, if `reader` may be in its region.
  const RowNode* MemberFor(const CNode& reader, Value value) {
    const Facts* const facts = FactsOf(value);
    if (facts == nullptr || !facts->member || value.output != 0) return nullptr;
    const bool is_near = facts->stage >= facts_[reader.id - first_].stage;
    return is_near && audiences_->AreSame(reader, *value.node) ? &*facts->member : nullptr;
  }

  bool IsInside(const CNode& reader, const RowOperand& operand) {
    const RowNode* const member = MemberFor(reader, operand.value);
    return member != nullptr && member->Gives(operand);
  }

  /// Its operands decide its stage, which in turn hides the members of earlier ones.
  void Place(const CNode& node) {
    Facts& own = facts_[node.id - first_];
    const TraceScope scope{[&](Value value) { return MemberFor(node, value); },
                           [&](const CNode& other) { return context_->IsOpen(other); }};
    while (context_->IsOpen(node) && (own.member = TraceRows(scope, node))) {
      int64_t stage = own.stage;
      int64_t elements = own.member->layout.row().size();
      std::set<const Facts*> joined;
      for (const RowOperand& operand : own.member->operands) {
        const bool is_inside = IsInside(node, operand);
        stage =
            std::max(stage, is_inside ? FactsOf(operand.value)->stage : StageAfter(operand.value));
        if (is_inside && joined.insert(&GroupOf(*operand.value.node)).second)
          elements += GroupOf(*operand.value.node).elements;
      }
      if (stage == own.stage && elements <= kMostElements) return Join(node, own, elements);
      own.stage = std::max(stage, own.stage + 1);
    }
    own.stage = 0;
    for (const Value input : node.inputs | std::views::join)
      own.stage = std::max(own.stage, StageAfter(input));
  }

  void Join(const CNode& node, const Facts& own, int64_t elements) {
    const RowNode& member = own.member.value();  // NOLINT(*-optional-access)
    int worth = member.worth;
    for (const RowOperand& operand : member.operands) {
      if (!IsInside(node, operand)) continue;
      worth += std::exchange(GroupOf(*operand.value.node).worth, 0);
      groups_.union_set(node.id - first_, operand.value.node->id - first_);
    }
    GroupOf(node).worth = worth;
    GroupOf(node).elements = elements;
  }

  bool IsFused(const CNode& node) {
    return facts_[node.id - first_].member && GroupOf(node).worth >= kWorthFusing;
  }

  /// Strings and masked values cannot leave a region, so their nodes stay for other readers.
  void NeedFinished(Value value) {
    Facts* const facts = FactsOf(value);
    if (facts == nullptr || value.node->as<CNode>() == nullptr) return;
    const bool can_leave = IsFused(*value.node->as<CNode>()) && value.output == 0 &&
                           facts->member && !facts->member->mask.defined() &&
                           value.abstract().dtype != DType::kString;
    (can_leave ? facts->is_output : facts->stays) = true;
  }

  void Collect(const CNode& node) {
    Facts& own = facts_[node.id - first_];
    for (const CNode* reader : context_->ReadersOf(node)) {
      if (reader != nullptr && reader->id <= context_->node().id) continue;
      // Which output a later reader takes is not known.
      for (size_t i = 0; i < node.outputs.size(); ++i) NeedFinished({&node, i, 0});
    }
    if (own.stays) {
      for (const Value input : node.inputs | std::views::join) NeedFinished(input);
    }
    if (!own.member || (!own.is_output && !own.is_read_inside)) return;
    RowRegion& region = regions_[groups_.find_set(node.id - first_)];
    region.batch = own.member->batch;
    region.nodes.insert(&node);
    region.nodes.insert(own.member->absorbed.begin(), own.member->absorbed.end());
    if (own.is_output) region.outputs.insert(node.output());
    for (const RowOperand& operand : own.member->operands) {
      if (IsInside(node, operand)) {
        FactsOf(operand.value)->is_read_inside = true;
      } else if (operand.value.node->as<ValueNode>() == nullptr) {
        region.inputs.insert(operand.value);
        NeedFinished(operand.value);
      }
    }
  }

  const RewriteContext* context_;
  const Audiences* audiences_;
  std::span<const AnfNode* const> nodes_;  // Valid only until a node is added.
  size_t first_;
  std::vector<Facts> facts_;
  boost::disjoint_sets_with_storage<> groups_;
  std::map<size_t, RowRegion> regions_;
};

struct RowsMemo {
  explicit RowsMemo(const RewriteContext& context) : audiences(context) {}

  Audiences audiences;
  std::optional<RegionFinder> finder;
};

void FuseRows(RewriteContext& context) {
  if (!context.memo().has_value()) context.memo().emplace<RowsMemo>(context);
  auto& [audiences, finder] = std::any_cast<RowsMemo&>(context.memo());
  if (!finder || !finder->Covers(context.node())) finder.emplace(context, audiences);
  const RowRegion* const region = finder->EndingAt(context.node());
  if (region == nullptr) return;
  const std::vector<Value> inputs(region->inputs.begin(), region->inputs.end());
  const std::vector<Value> outputs(region->outputs.begin(), region->outputs.end());
  const auto is_inside = [&](const AnfNode& node) {
    return node.as<ValueNode>() != nullptr || region->nodes.contains(&node);
  };
  const Closure closure = Outline(inputs, outputs, is_inside);
  if (!closure.captured.empty() || !RowBuilder::CanBuild(*closure.body, region->batch)) return;
  const int64_t batch = region->batch == kAnyBatch ? kUnknown : region->batch;
  const CNode& fused =
      context.graph().Apply(kPrimFusedRows, {inputs}, {{"nodes", closure.body}, {"batch", batch}});
  for (size_t i = 0; i < outputs.size(); ++i) context.Replace(outputs[i], {&fused, 0, i});
}

const KernelRegistration kRowsKernel(kPrimFusedRows, kCpu, MakeKernel<RowsKernel>());
// It takes whole stretches of a graph, so rules for particular patterns come first.
const RewriteRegistration kRowsRule({"rows", Stage::kFuse, kCpu, FuseRows, -1});

}  // namespace
}  // namespace sporadic::cpu
