#include "rows/trace.h"

#include <sporadic/internal/node.h>
#include <sporadic/ops.h>

#include <algorithm>
#include <ranges>

namespace sporadic::cpu {
namespace {

std::vector<std::pair<PrimitivePtr, RowOperator>>& RowOperators() {
  static std::vector<std::pair<PrimitivePtr, RowOperator>> all;
  return all;
}

/// Whether it has from one to `most` elements.
bool HasFewElements(const Shape& shape, int64_t most) {
  if (!shape.has_rank()) return false;
  for (const int64_t dim : shape) most = dim > 0 ? most / dim : 0;
  return most > 0;
}

bool HasSmallRows(const Shape& shape, int64_t batch) {
  return batch <= kAnyBatch && HasFewElements(shape, kLargestRow * batch);
}

std::optional<RowLayout> LayoutOfFinished(Value value, int64_t batch) {
  Shape shape = value.abstract().shape;
  if (ConstantOf(value) != nullptr || IsVariable(value) || shape.rank() < 1) return std::nullopt;
  if (shape[0] != (batch == kAnyBatch ? kUnknown : batch)) return std::nullopt;
  shape[0] = batch;
  return HasSmallRows(shape, batch) ? std::optional(RowLayout::Leading(shape, batch))
                                    : std::nullopt;
}

}  // namespace

RowRegistration::RowRegistration(std::initializer_list<PrimitivePtr> primitives,
                                 const RowOperator& op) {
  for (const PrimitivePtr primitive : primitives) RowOperators().emplace_back(primitive, op);
}

const RowOperand* RowNode::Find(Value value) const {
  const auto found = std::ranges::find_if(operands, [&](const RowOperand& operand) {
    return operand.value.is(value) && operand.use != RowOperand::Use::kMeasured;
  });
  return found != operands.end() ? &*found : nullptr;
}

bool RowTrace::Declare(Value value, RowOperand::Use use, Value mask) {
  const RowNode* member = scope_->member(value);
  if (member != nullptr && (member->batch != traced_->batch || !member->mask.is(mask)))
    member = nullptr;
  if (member == nullptr && mask.defined()) return false;
  const auto layout = member != nullptr ? member->layout : LayoutOfFinished(value, traced_->batch);
  if (layout) traced_->operands.push_back({value, use, layout, mask});
  return layout.has_value();
}

bool RowTrace::Rows(Value value, Value mask) {
  return kRowDTypes.contains(value.abstract().dtype) &&
         Declare(value, RowOperand::Use::kRows, mask);
}

bool RowTrace::Shared(Value value) {
  return kRowDTypes.contains(value.abstract().dtype) &&
         HasFewElements(value.abstract().shape, kLargestRow) && Whole(value);
}

bool RowTrace::Whole(Value value) {
  if (value.defined()) traced_->operands.push_back({value, RowOperand::Use::kWhole});
  return true;
}

bool RowTrace::Sizes() {
  traced_->sizes.resize(node().inputs.size());
  for (size_t i = 0; i < node().inputs.size(); ++i) {
    if (!node().primitive->inputs[i].shape_like || !input(i).defined()) continue;
    const Numbers numbers = Evaluate(input(i));
    if (!numbers) return false;
    traced_->sizes[i] = Tensor::Of(*numbers, input(i).abstract().shape);
  }
  return true;
}

RowTrace::Numbers RowTrace::Evaluate(Value value) {
  constexpr int64_t kLongestShape = 16;
  const Abstract& abstract = value.abstract();
  if (!dtypes::kIndex.contains(abstract.dtype) || abstract.shape.rank() > 1 ||
      !HasFewElements(abstract.shape, kLongestShape) || --evaluations_left_ < 0) {
    return std::nullopt;
  }
  if (const CNode* call = Producer(value)) {
    Absorb(*call);
    return Compute(*call);
  }
  if (ConstantOf(value) == nullptr) return std::nullopt;
  std::vector<int64_t> numbers(abstract.value.size());
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = abstract.value.integer(i);
    if (numbers[i] != 0 && numbers[i] % kAnyBatch == 0) return std::nullopt;
  }
  return numbers;
}

/// Only what keeps a dim a constant, or a constant times the batch.
RowTrace::Numbers RowTrace::Compute(const CNode& call) {
  const PrimitivePtr op = call.primitive;
  if (op == kPrimTensorShape) {
    if (!Declare(call.inputs[0][0], RowOperand::Use::kMeasured, {})) return std::nullopt;
    const Shape& shape = traced_->operands.back().layout.value_or(RowLayout()).shape;
    return std::vector(shape.begin(), shape.end());
  }
  if (op != kPrimStack && op != kPrimConcat && op != kPrimCast && op != kPrimGather &&
      op != kPrimMul)
    return std::nullopt;
  std::vector<int64_t> all;
  for (const Value part : call.inputs | std::views::join) {
    const Numbers numbers = Evaluate(part);
    if (!numbers) return std::nullopt;
    all.insert(all.end(), numbers->begin(), numbers->end());
  }
  const auto is_moderate = [](int64_t n) { return n >= -1 && n <= kLargestRow * kAnyBatch; };
  const auto is_narrow = [](int64_t n) { return n <= INT32_MAX || n % kAnyBatch == 0; };
  if (op == kPrimGather) {
    const int64_t place = all.back();
    const bool picks_one = call.output().abstract().shape.rank() == 0;
    if (!picks_one || place < 0 || place + 1 >= std::ssize(all)) return std::nullopt;
    all = {all[place]};
  } else if (op == kPrimMul) {
    if (all.size() != 2 || __builtin_mul_overflow(all[0], all[1], all.data())) return std::nullopt;
    all.pop_back();
  }
  return std::ranges::all_of(all, is_moderate) && std::ranges::all_of(all, is_narrow) ? Numbers(all)
                                                                                      : Numbers();
}

const CNode* RowTrace::Producer(Value value) const {
  const CNode* const call = value.defined() ? value.node->as<CNode>() : nullptr;
  return call != nullptr && scope_->is_open(*call) ? call : nullptr;
}

const CNode* RowTrace::Producer(Value value, PrimitivePtr primitive) const {
  const CNode* const call = Producer(value);
  return call != nullptr && call->primitive == primitive ? call : nullptr;
}

Value RowTrace::MaskOf(Value value) const {
  const RowNode* const member = scope_->member(value);
  return member != nullptr && member->batch == traced_->batch ? member->mask : Value();
}

const RowLayout* RowTrace::layout(Value value) const {
  const RowOperand* const operand = traced_->Find(value);
  return operand != nullptr && operand->layout ? &*operand->layout : nullptr;
}

const Shape& RowTrace::shape(Value value) const {
  const RowLayout* const rows = layout(value);
  return rows != nullptr ? rows->shape : value.abstract().shape;
}

std::optional<Shape> RowTrace::InferredShape() const try {
  std::vector<std::vector<Abstract>> inputs(node().inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const Value value : node().inputs[i]) {
      const Tensor size = i < traced_->sizes.size() ? traced_->sizes[i] : Tensor();
      inputs[i].push_back(size.defined() ? Abstract{size.dtype(), size.shape(), size}
                                         : Abstract{value.abstract().dtype, shape(value)});
    }
  }
  return Inference(*node().primitive, node().attrs, std::move(inputs)).Run()[0][0].shape;
} catch (const Error&) {
  return std::nullopt;
}

std::optional<RowLayout> FollowBroadcast(const RowTrace& trace, const Shape& result) {
  std::optional<RowLayout> found;
  for (const RowOperand& operand : trace.traced().operands) {
    if (operand.use != RowOperand::Use::kRows || !operand.layout) continue;
    const RowLayout& own = *operand.layout;
    const auto moved = own.MovedTo(result, own.axis + result.rank() - own.shape.rank());
    if (!moved || (found && moved != found)) return std::nullopt;
    found = moved;
  }
  for (const RowOperand& operand : trace.traced().operands) {
    if (operand.use != RowOperand::Use::kWhole || !found) continue;
    const Shape& shape = operand.value.abstract().shape;
    const int64_t axis = found->axis + shape.rank() - result.rank();
    if (axis >= 0 && shape[axis] != 1) return std::nullopt;
  }
  return found;
}

std::optional<RowNode> TraceRows(const TraceScope& scope, const CNode& node, int64_t batch) {
  for (const auto& [primitive, op] : RowOperators()) {
    if (primitive != node.primitive || !kRowDTypes.contains(node.output().abstract().dtype))
      continue;
    RowNode traced{&node, &op, batch};
    RowTrace trace(scope, traced);
    const std::optional<Shape> shape = op.admit(trace);
    if (!shape || !HasSmallRows(*shape, batch)) continue;
    const auto layout = batch == 1 ? RowLayout::Leading(*shape, 1) : op.follow(trace, *shape);
    if (!layout) continue;
    traced.layout = *layout;
    return traced;
  }
  return std::nullopt;
}

std::optional<RowNode> TraceRows(const TraceScope& scope, const CNode& node) {
  const auto is_own = [&](const auto& entry) { return entry.first == node.primitive; };
  if (std::ranges::none_of(RowOperators(), is_own)) return std::nullopt;
  std::vector<int64_t> batches{kAnyBatch};
  const auto suggest = [&](int64_t batch) {
    if (batch > 0 && std::ranges::count(batches, batch) == 0) batches.push_back(batch);
  };
  for (const Value input : node.inputs | std::views::join) {
    if (const RowNode* member = scope.member(input)) suggest(member->batch);
  }
  std::ranges::sort(batches, std::greater());
  if (const Shape& shape = node.output().abstract().shape; shape.rank() > 0) suggest(shape[0]);
  for (const int64_t batch : batches) {
    if (auto traced = TraceRows(scope, node, batch)) return traced;
  }
  return std::nullopt;
}

}  // namespace sporadic::cpu
