#include "support/test_ops.h"

#include <sporadic/kernel.h>

#include <algorithm>

namespace sporadic::test {
namespace {

constexpr TypeRule kAdded{DType::kFloat32 | DType::kInt64, "T"};
constexpr TypeRule kInt64{DType::kInt64};

void InferAdd(InferContext& context) {
  const auto [x, y] = context.inputs<2>();
  if (x.shape.is_known() && y.shape.is_known() && x.shape != y.shape) throw Error("shapes differ");
  context.AddOutput(0, x.shape);
}

void InferJoin(InferContext& context) {
  int64_t length = kUnknown;
  for (const Operand& piece : context.list(0))
    length = MergeDims(piece.dim(0), piece.name, length, "the others");
  context.AddOutput(0, Shape{length});
}

void InferBucket(InferContext& context) {
  if (context.attr<int64_t>("count") < 1) throw Error("count must be positive");
  for (int64_t i = 0; i < context.attr<int64_t>("count"); ++i)
    context.AddOutput(0, Shape{kUnknown});
  context.AddOutput(1, Shape{});
}

void InferAccumulate(InferContext& context) {
  MergeDims(context.input(1).dim(0), "the length of step", context.input(0).dim(0),
            "the variable's");
}

/// It uses raw pointers, so that it also serves a device with a memory of its own.
class AddKernel final : public KernelMod {
  void Launch(KernelContext& context) const override {
    Tensor& sum = context.AllocateOutput(0);
    Dispatch<kAdded.allowed>(sum.dtype(), [&]<class T>() {
      const auto* x = static_cast<const T*>(context.input(0).data());
      const auto* y = static_cast<const T*>(context.input(1).data());
      auto* out = static_cast<T*>(sum.mutable_data());
      for (int64_t i = 0; i < sum.size(); ++i) {
        if (x[i] < 0) throw Error("x is negative");
        out[i] = x[i] + y[i];
      }
    });
  }
};

class JoinKernel final : public KernelMod {
  void Init(const InitContext& context) override {
    separator_ = context.attr<std::string>("separator");
  }

  void Launch(KernelContext& context) const override {
    const int64_t count = context.output_shape(0)[0];
    std::vector<int64_t> offsets{0};
    std::string bytes;
    for (int64_t i = 0; i < count; ++i) {
      for (size_t piece = 0; piece < context.list_size(0); ++piece) {
        bytes.append(piece > 0 ? separator_ : "").append(context.input(0, piece).string(i));
      }
      offsets.push_back(std::ssize(bytes));
    }
    void* buffer = context.AllocateOutput(0, {count}, std::ssize(bytes)).mutable_data();
    int64_t* const end = std::ranges::copy(offsets, static_cast<int64_t*>(buffer)).out;
    std::ranges::copy(bytes, reinterpret_cast<char*>(end));
  }

  std::string separator_;
};

class BucketKernel final : public KernelMod {
  void Launch(KernelContext& context) const override {
    const auto x = context.input(0).values<int64_t>();
    const size_t count = context.node().outputs[0].size();
    for (size_t bucket = 0; bucket < count; ++bucket) {
      const auto belongs = [&](int64_t value) { return value % count == bucket; };
      Tensor& members = context.AllocateOutput({0, bucket}, {std::ranges::count_if(x, belongs)});
      std::ranges::copy_if(x, members.mutable_values<int64_t>().begin(), belongs);
    }
    context.AllocateOutput(1).mutable_values<int64_t>()[0] = std::ssize(x);
  }
};

class AccumulateKernel final : public KernelMod {
  void Launch(KernelContext& context) const override {
    if (context.node().name == "direct") return Accumulate(context);
    context.Update(Accumulate);
  }

  static void Accumulate(KernelContext& context) {
    auto* total = static_cast<int64_t*>(context.MutableVariable(0));
    const auto step = context.input(1).values<int64_t>();
    for (size_t i = 0; i < step.size(); ++i) total[i] += step[step.size() - 1 - i];
  }
};

class AssignKernel final : public KernelMod {
  void Launch(KernelContext& context) const override { context.SetVariable(0, context.input(1)); }
};

class BrokenKernel final : public KernelMod {
  void Launch(KernelContext& /*context*/) const override {}
};

class ForwardKernel final : public KernelMod {
  void Launch(KernelContext& context) const override { context.SetOutput(0, context.input(0)); }
};

AttrDef Optional(std::string name, AttrType type) {
  return {.name = std::move(name), .type = type, .optional = true};
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimTestAdd,
         Primitive{.name = "TestAdd",
                   .summary = "x + y.",
                   .inputs = {{"x", kAdded}, {"y", kAdded}},
                   .outputs = {{"sum", kAdded}},
                   .infer = InferAdd});

GVAR_DEF(
    PrimitivePtr, kPrimTestJoin,
    Primitive{
        .name = "TestJoin",
        .summary = "Joins strings.",
        .inputs = {{.name = "pieces", .type = {DType::kString}, .rank = Rank(1), .list = true}},
        .outputs = {{"joined", {DType::kString}}},
        .attrs = {{"separator", AttrType::kString, "-"}},
        .infer = InferJoin});

GVAR_DEF(PrimitivePtr, kPrimTestBucket,
         Primitive{
             .name = "TestBucket",
             .summary = "Splits by remainder.",
             .inputs = {{"x", kInt64, Rank(1)}},
             .outputs = {{.name = "buckets", .type = kInt64, .list = true}, {"total", kInt64}},
             .attrs = {{"count", AttrType::kInt}},
             .infer = InferBucket});

GVAR_DEF(PrimitivePtr, kPrimTestAccumulate,
         Primitive{
             .name = "TestAccumulate",
             .summary = "Adds to a variable.",
             .inputs = {{.name = "resource", .type = kInt64, .rank = Rank(1), .resource = true},
                        {"step", kInt64, Rank(1)}},
             .outputs = {},
             .stateful = true,
             .infer = InferAccumulate});

GVAR_DEF(PrimitivePtr, kPrimTestAssign,
         Primitive{.name = "TestAssign",
                   .summary = "Replaces a variable.",
                   .inputs = {{.name = "resource", .resource = true}, {"value"}},
                   .outputs = {},
                   .stateful = true,
                   .infer = [](InferContext&) {}});

GVAR_DEF(PrimitivePtr, kPrimTestForward,
         Primitive{
             .name = "TestForward",
             .summary = "Passes x on.",
             .inputs = {{"x", {.variable = "T"}}},
             .outputs = {{"y", {.variable = "T"}}},
             .attrs = {Optional("flag", AttrType::kBool), Optional("count", AttrType::kInt),
                       Optional("scale", AttrType::kFloat), Optional("label", AttrType::kString),
                       Optional("counts", AttrType::kInts), Optional("scales", AttrType::kFloats),
                       Optional("labels", AttrType::kStrings)},
             .infer = [](InferContext& context) { context.AddOutput(0, context.input(0).shape); }});

namespace {

const KernelRegistration kKernels[] = {
    {kPrimTestAdd, "cpu", MakeKernel<AddKernel>()},
    {kPrimTestAdd, "mock", MakeKernel<AddKernel>(), {{DType::kFloat32, "T"}}},
    {kPrimTestJoin, "cpu", MakeKernel<JoinKernel>()},
    {kPrimTestBucket, "cpu", MakeKernel<BucketKernel>()},
    {kPrimTestAccumulate, "cpu", MakeKernel<AccumulateKernel>()},
    {kPrimTestAssign, "cpu", MakeKernel<AssignKernel>()},
    {kPrimTestForward, "cpu", MakeKernel<ForwardKernel>()},
    {kPrimTestBucket, "mock", MakeKernel<BrokenKernel>()},
};

}  // namespace
}  // namespace sporadic::test
