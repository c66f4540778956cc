#include <sporadic/internal/message.h>
#include <sporadic/kernel.h>
#include <sporadic/ops/control.h>

#include <algorithm>

// These only run bodies and copy on their stream, so they serve every device.

namespace sporadic {
namespace {

void AppendInputs(const KernelContext& context, size_t list, std::vector<Tensor>& tensors) {
  for (size_t i = 0; i < context.list_size(list); ++i) tensors.push_back(context.input(list, i));
}

void RunBranch(KernelContext& context) {
  const bool holds = context.input(0).values<bool>()[0];
  const char* const name = holds ? "then_body" : "else_body";
  std::vector<Tensor> inputs;
  AppendInputs(context, holds ? 1 : 2, inputs);
  std::vector<Tensor> outputs = Within(name, [&] { return context.RunBody(name, inputs); });
  for (size_t i = 0; i < outputs.size(); ++i) context.SetOutput({0, i}, std::move(outputs[i]));
}

/// A tensor for a stream to write, in memory that someone else keeps.
Tensor TensorOver(const void* data, DType dtype, const Shape& shape, const Memory& memory) {
  return Tensor::Adopt(dtype, shape, {const_cast<void*>(data), [](void*) {}}, memory);
}

/// One stacked output. It grows in the run's own memory, so that the limit holds.
class StackedRows {
 public:
  /// `count` is the number of rows, or `kUnknown`.
  StackedRows(KernelContext& context, const Memory& memory, size_t element, int64_t count)
      : context_(&context), memory_(&memory), output_(1, element), count_(count) {}

  void Add(const Tensor& row) {
    if (rows_ == 0) row_shape_ = row.shape();
    if (row.shape() != row_shape_) {
      Fail("the body's stacked[{}] has shape {}, but had {} before", output_.element, row.shape(),
           row_shape_);
    }
    if (rows_ == 0 || rows_ == buffer_.dim(0)) {
      Resize(count_ != kUnknown ? count_ : rows_ + 1 + rows_ / 2);
    }
    Write(row, rows_++ * row.byte_size());
  }

  void Finish() {
    if (rows_ == 0) {
      const Shape& inferred = context_->output_shape(output_);
      Shape shape = inferred.has_rank() ? inferred : Shape{0};
      for (int64_t d = 0; d < shape.rank(); ++d) shape[d] = std::max<int64_t>(shape[d], 0);
      context_->AllocateOutput(output_, shape);
    } else if (rows_ < buffer_.dim(0)) {
      Resize(rows_);
    }
  }

 private:
  Shape ShapeOfRows(int64_t rows) const {
    Shape shape{rows};
    for (const int64_t dim : row_shape_) shape.push_back(dim);
    return shape;
  }

  void Resize(int64_t rows) {
    const Tensor old = std::exchange(buffer_, context_->AllocateOutput(output_, ShapeOfRows(rows)));
    if (rows_ > 0) Write(TensorOver(old.data(), old.dtype(), ShapeOfRows(rows_), *memory_), 0);
  }

  void Write(const Tensor& from, int64_t offset) {
    if (from.size() == 0) return;
    Tensor to = TensorOver(static_cast<const char*>(buffer_.data()) + offset, from.dtype(),
                           from.shape(), *memory_);
    context_->stream().Copy(from, to);
  }

  KernelContext* context_;
  const Memory* memory_;
  OutputId output_;
  int64_t count_;
  Shape row_shape_;
  Tensor buffer_;
  int64_t rows_ = 0;
};

class LoopKernel final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    memory_ = &DeviceMemory(context.node().device);
    body_inputs_ = context.attr<Body>("body")->inputs();
  }

  void Launch(KernelContext& context) const override {
    const auto [given_count, condition] = context.inputs<2>();
    const int64_t count = given_count.defined() ? given_count.integer(0) : INT64_MAX;
    const size_t carried = context.list_size(2);
    std::vector<Tensor> inputs(1);
    AppendInputs(context, 2, inputs);
    AppendInputs(context, 3, inputs);
    std::vector<StackedRows> stacked;
    stacked.reserve(context.node().outputs[1].size());
    for (size_t i = 0; i < context.node().outputs[1].size(); ++i) {
      stacked.emplace_back(context, *memory_, i, condition.defined() ? kUnknown : count);
    }

    bool goes_on = !condition.defined() || condition.values<bool>()[0];
    for (int64_t iteration = 0; goes_on && iteration < count; ++iteration) {
      Within([&] { return fmt::format("iteration {}", iteration); },
             [&] {
               inputs[0] = Counter(context, iteration);
               std::vector<Tensor> outputs = context.RunBody("body", inputs);
               auto next = outputs.begin();
               if (condition.defined()) goes_on = Holds(context, *next++);
               for (size_t i = 0; i < carried; ++i) inputs[1 + i] = Carried(i, std::move(*next++));
               for (StackedRows& rows : stacked) rows.Add(*next++);
             });
    }
    for (size_t i = 0; i < carried; ++i) context.SetOutput({0, i}, std::move(inputs[1 + i]));
    for (StackedRows& rows : stacked) rows.Finish();
  }

 private:
  Tensor Counter(KernelContext& context, int64_t iteration) const {
    Tensor on_host = Tensor::Scalar(iteration);
    if (memory_ == &HostMemory()) return on_host;
    Tensor copy = Tensor::Adopt(DType::kInt64, {}, context.Borrow(sizeof(iteration)), *memory_);
    context.stream().Copy(on_host, copy);
    return copy;
  }

  static bool Holds(KernelContext& context, const Tensor& condition) {
    if (condition.rank() != 0) Fail("the condition has shape {}; expected []", condition.shape());
    if (condition.is_on_host()) return condition.values<bool>()[0];
    Tensor on_host = Tensor::Uninitialized(condition.dtype(), {});
    context.stream().Copy(condition, on_host);
    context.stream().Synchronize();
    return on_host.values<bool>()[0];
  }

  Tensor Carried(size_t position, Tensor next) const {
    const Parameter& input = *body_inputs_[1 + position];
    if (input.spec.shape.Admits(next.shape())) return next;
    Fail("the next carried[{}] has shape {}, but the body's input {} has {}", position,
         next.shape(), Quote(input.name), input.spec.shape);
  }

  const Memory* memory_ = nullptr;
  std::vector<const Parameter*> body_inputs_;
};

const KernelRegistration kControlKernels[] = {
    {kPrimLoop, kAnyDevice, MakeKernel<LoopKernel>()},
    {kPrimIf, kAnyDevice, MakeKernel(RunBranch)},
};

}  // namespace
}  // namespace sporadic
