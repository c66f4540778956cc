#include <sporadic/infer.h>
#include <sporadic/internal/allowance.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>

namespace sporadic {
namespace {

void CheckRank(const InputDef& def, const Operand& operand) {
  if (operand.shape.rank() < def.rank.min || operand.shape.rank() > def.rank.max) {
    Fail("{} has shape {}; expected {}", operand.name, operand.shape, def.rank);
  }
}

Operand CheckedOperand(const InputDef& def, size_t element, Abstract abstract) {
  Operand operand{std::move(abstract),
                  def.list ? fmt::format("{}[{}]", def.name, element) : def.name};
  if (!def.type.allowed.contains(operand.dtype)) {
    Fail("{} is {}; expected {}", operand.name, operand.dtype, def.type.allowed);
  }
  if (operand.shape.has_rank()) {
    CheckRank(def, operand);
  } else if (def.rank.min == def.rank.max) {
    operand.shape = Shape::Unknown(def.rank.min);
  }
  return operand;
}

}  // namespace

std::string ToString(const Abstract& abstract) {
  return fmt::format("{}{}", abstract.dtype, abstract.shape);
}

int64_t Operand::AsSize() const {
  if (std::ranges::any_of(shape, [](int64_t dim) { return dim != kUnknown && dim != 1; })) {
    Fail("{} has shape {}; expected a single number", name, shape);
  }
  if (!value.defined()) return kUnknown;
  if (value.integer(0) < 0) Fail("{} = {} is negative", name, value.integer(0));
  return value.integer(0);
}

Shape Operand::AsShape() const {
  if (!value.defined()) {
    if (held_shape.has_rank() || dim(0) > Shape::kMaxRank) return held_shape;
    return Shape::Unknown(dim(0));
  }
  Shape held;
  for (int64_t axis = 0; axis < value.size(); ++axis) {
    if (value.integer(axis) < 0) Fail("{}[{}] = {} is negative", name, axis, value.integer(axis));
    held.push_back(value.integer(axis));
  }
  return held;
}

InferContext::InferContext(const Primitive& primitive, const Attrs& attrs,
                           std::vector<std::vector<Abstract>> inputs)
    : primitive_(&primitive), attrs_(&attrs), outputs_(primitive.outputs.size()) {
  inputs_.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputDef& def = primitive.inputs[i];
    std::vector<Operand>& group = inputs_.emplace_back();
    for (Abstract& abstract : inputs[i]) {
      group.push_back(CheckedOperand(def, group.size(), std::move(abstract)));
      const Operand& operand = group.back();
      const Operand* first = FirstWithVariable(def.type.variable);
      if (first != nullptr && first->dtype != operand.dtype) {
        Fail("{} is {} but {} is {}; they must have the same dtype", operand.name, operand.dtype,
             first->name, first->dtype);
      }
    }
  }
}

const Operand* InferContext::FirstWithVariable(std::string_view variable) const {
  for (size_t i = 0; i < inputs_.size() && !variable.empty(); ++i) {
    if (primitive_->inputs[i].type.variable == variable && !inputs_[i].empty()) {
      return inputs_[i].data();
    }
  }
  return nullptr;
}

void InferContext::AddOutput(size_t index, Shape shape) {
  const OutputDef& def = primitive_->outputs.at(index);
  const Operand* source = FirstWithVariable(def.type.variable);
  if (source == nullptr && def.type.allowed.size() != 1) {
    Fail(ErrorKind::kInternal, "the declaration does not fix the dtype of {}, so inference must",
         def.name);
  }
  const DType dtype = source != nullptr ? source->dtype : def.type.allowed.first();
  AddOutput(index, Abstract{.dtype = dtype, .shape = std::move(shape)});
}

void InferContext::AddOutput(size_t index, Abstract abstract) {
  if (abstract.shape.is_known()) {
    Within(primitive_->outputs.at(index).name,
           [&] { return Tensor::BufferSize(abstract.dtype, abstract.shape); });
  }
  if (primitive_->outputs.at(index).list) {
    // A short attribute can ask for a long list. A graph and its session take about this for each.
    Allowance::Spend(2048 + 64 * std::max<int64_t>(abstract.shape.rank(), 0));
  }
  outputs_.at(index).push_back(std::move(abstract));
}

int64_t MergeDims(int64_t a, std::string_view a_is, int64_t b, std::string_view b_is) {
  if (a != kUnknown && b != kUnknown && a != b)
    Fail("{} ({}) must equal {} ({})", a_is, a, b_is, b);
  return a == kUnknown ? b : a;
}

void Inference::SetInput(size_t index, size_t element, const Tensor& tensor) {
  const InputDef& def = context_.primitive().inputs[index];
  Operand& operand = context_.inputs_[index][element];
  operand.shape = tensor.shape();
  if (def.shape_like) operand.value = tensor;
  CheckRank(def, operand);
}

std::vector<std::vector<Abstract>>& Inference::Run() {
  const Primitive& primitive = context_.primitive();
  if (primitive.infer == nullptr && primitive.expand == nullptr) {
    Fail(ErrorKind::kInternal, "the operator has no infer function");
  }
  for (std::vector<Abstract>& output : context_.outputs_) output.clear();
  (primitive.infer != nullptr ? primitive.infer : InferByExpansion)(context_);
  for (size_t i = 0; i < primitive.outputs.size(); ++i) {
    if (!primitive.outputs[i].list && context_.outputs_[i].size() != 1) {
      Fail(ErrorKind::kInternal, "inference must give the output {} exactly once",
           primitive.outputs[i].name);
    }
  }
  return context_.outputs_;
}

void Inference::Forget() {
  for (std::vector<Operand>& input : context_.inputs_) {
    for (Operand& operand : input) {
      if (operand.value.defined()) operand.value = {};
    }
  }
  for (std::vector<Abstract>& output : context_.outputs_) output.clear();
}

}  // namespace sporadic
