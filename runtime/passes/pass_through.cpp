#include "passes/pass_through.h"

#include <sporadic/internal/message.h>
#include <sporadic/kernel.h>

namespace sporadic {
namespace {

void InferCheckRank(InferContext& context) {
  const Operand& x = context.input(0);
  const RankRange range{context.attr<int64_t>("min"), context.attr<int64_t>("max")};
  if (!x.shape.has_rank()) {
    return context.AddOutput(0, Shape::Unknown(range.min == range.max ? range.min : kUnknown));
  }
  if (x.shape.rank() < range.min || x.shape.rank() > range.max) {
    Fail("{} has shape {}; expected {}", context.attr<std::string>("input"), x.shape, range);
  }
  context.AddOutput(0, x.shape);
}

void InferDeclared(InferContext& context) {
  context.AddOutput(0, context.has_attr("shape")
                           ? Shape(context.attr<std::vector<int64_t>>("shape"))
                           : Shape::Unknown());
}

Primitive PassThrough(std::string name, std::vector<AttrDef> attrs, void (*infer)(InferContext&)) {
  constexpr TypeRule kData{dtypes::kAll, "T"};
  return {.name = std::move(name),
          .summary = "x.",
          .inputs = {{"x", kData}},
          .outputs = {{"y", kData}},
          .attrs = std::move(attrs),
          .infer = infer};
}

const Primitive& CheckRank() {
  static const Primitive definition = PassThrough(
      "CheckRank", {{"input", AttrType::kString}, {"min", AttrType::kInt}, {"max", AttrType::kInt}},
      InferCheckRank);
  return definition;
}

const Primitive& AsDeclared() {
  static const Primitive definition = PassThrough(
      "AsDeclared", {{.name = "shape", .type = AttrType::kInts, .optional = true}}, InferDeclared);
  return definition;
}

void PassOn(KernelContext& context) { context.SetOutput(0, context.input(0)); }

const KernelRegistration kPassThroughKernels[] = {
    {PrimitivePtr(CheckRank), kAnyDevice, MakeKernel(PassOn)},
    {PrimitivePtr(AsDeclared), kAnyDevice, MakeKernel(PassOn)},
};

}  // namespace

Value RankChecked(Value x, const std::string& name, RankRange range) {
  const Attrs attrs{{"input", name}, {"min", range.min}, {"max", range.max}};
  return x.graph().Apply(PrimitivePtr(CheckRank), {x}, attrs).output();
}

Value Declared(Value x, const Shape& shape, NodeOptions options) {
  Attrs attrs;
  if (shape.has_rank()) attrs["shape"] = std::vector(shape.begin(), shape.end());
  return x.graph().Apply(PrimitivePtr(AsDeclared), {x}, attrs, std::move(options)).output();
}

}  // namespace sporadic
