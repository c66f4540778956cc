#pragma once

#include <sporadic/ir.h>

#include <functional>
#include <vector>

#include "rows/layout.h"

// Proves, node by node, that each row of a batch depends on the same row of the inputs alone.

namespace sporadic::cpu {

class RowBuilder;
struct RowOperator;

struct RowOperand {
  enum class Use : uint8_t {
    kRows,      ///< Each row reads its own part.
    kMeasured,  ///< The same, but only the shape is read.
    kWhole,     ///< Any row may read any of it.
  };

  Value value;
  Use use;
  std::optional<RowLayout> layout = {};  ///< Unless it is read whole.
  Value mask = {};                       ///< That its reader takes it to have.
};

/// A node whose first output can be computed for some rows at a time.
struct RowNode {
  const RowOperand* Find(Value value) const;
  /// Whether its steps give an operand in the form that the reader has declared.
  bool Gives(const RowOperand& operand) const {
    return operand.layout == layout && operand.mask.is(mask);
  }

  const CNode* node;
  const RowOperator* op;
  int64_t batch;
  RowLayout layout = {};
  std::vector<RowOperand> operands = {};
  /// The nodes between it and its operands, which have no steps of their own.
  std::vector<const CNode*> absorbed = {};
  /// The values of its `shape_like` inputs, by position.
  std::vector<Tensor> sizes = {};
  /// If defined, the real output has only the elements where this holds, as a vector. The steps
  /// compute all elements, and a lookup passes over the others.
  Value mask = {};
  /// The least is 0. A product or lookups make a group of nodes worth fusing.
  int worth = 0;
};
inline constexpr int kWorthFusing = 2;

/// What a trace may ask about earlier nodes.
struct TraceScope {
  /// Null for a value that the node must take as a finished tensor.
  std::function<const RowNode*(Value)> member;
  /// Whether a node may be looked through.
  std::function<bool(const CNode&)> is_open;
};

/// The view of an operator's `admit` and `follow`.
class RowTrace {
 public:
  RowTrace(const TraceScope& scope, RowNode& traced) : scope_(&scope), traced_(&traced) {}

  RowNode& traced() const { return *traced_; }
  const CNode& node() const { return *traced_->node; }
  /// Undefined if it is left out.
  Value input(size_t index) const {
    return node().inputs[index].empty() ? Value() : node().inputs[index][0];
  }

  // These declare an operand, and say whether the value can be one of that kind.

  bool Rows(Value value, Value mask = {});
  /// A small tensor of a known shape, the same for all rows.
  bool Shared(Value value);
  bool RowsOrShared(Value value) { return Rows(value) || Shared(value); }
  bool Whole(Value value);
  /// Evaluates the `shape_like` inputs.
  bool Sizes();

  /// The node that gives `value`, if it may be looked through and is of that operator; or null.
  const CNode* Producer(Value value, PrimitivePtr primitive) const;
  const CNode* Producer(Value value) const;
  void Absorb(const CNode& other) { traced_->absorbed.push_back(&other); }
  Value MaskOf(Value value) const;

  /// Of a declared operand. The first is null unless it has rows.
  const RowLayout* layout(Value value) const;
  const Shape& shape(Value value) const;

  /// Infers the result's shape from those of the operands. Empty if they are refused.
  std::optional<Shape> InferredShape() const;

 private:
  using Numbers = std::optional<std::vector<int64_t>>;

  bool Declare(Value value, RowOperand::Use use, Value mask);
  Numbers Evaluate(Value value);
  Numbers Compute(const CNode& call);

  const TraceScope* scope_;
  RowNode* traced_;
  int evaluations_left_ = 64;  // It bounds the depth of the recursion too.
};

/// How the nodes of an operator are traced, and turned into steps.
struct RowOperator {
  /// Declares the operands, and gives the result's shape.
  std::optional<Shape> (*admit)(RowTrace&);
  /// Finds the batch in that shape, if the node keeps the rows apart. A batch of 1 is not asked.
  std::optional<RowLayout> (*follow)(const RowTrace&, const Shape&);
  void (*build)(RowBuilder&, const RowNode&);
};

/// As a static object, registers it. An operator may have several, for different operands.
struct RowRegistration {
  RowRegistration(std::initializer_list<PrimitivePtr> primitives, const RowOperator& op);
};

/// The dtypes that steps take.
inline constexpr DTypeSet kRowDTypes =
    DType::kFloat32 | DType::kBool | dtypes::kIndex | DType::kString;

inline const Tensor* ConstantOf(Value value) {
  return value.defined() && value.node->as<ValueNode>() != nullptr ? &value.abstract().value
                                                                   : nullptr;
}

inline bool HasBatchDims(const CNode& gather) {
  const auto found = gather.attrs.find("batch_dims");
  return found != gather.attrs.end() && found->second != Attr(int64_t{0});
}

/// Tries the node for one batch size, or for each that its inputs suggest.
std::optional<RowNode> TraceRows(const TraceScope& scope, const CNode& node, int64_t batch);
std::optional<RowNode> TraceRows(const TraceScope& scope, const CNode& node);

/// For operators whose operands are broadcast to their result.
std::optional<RowLayout> FollowBroadcast(const RowTrace& trace, const Shape& result);

}  // namespace sporadic::cpu
