#include "algorithms/chain.h"

namespace sporadic::cpu {

Chain::Chain(const CNode& node) {
  const DType dtype = node.outputs[0][0].dtype;
  for (const auto& [applied, operand, is_operand_first] : StepsOf(node)) {
    Step& step =
        steps.emplace_back(Step{ChooseMap(applied.function, dtype), operand, {}, is_operand_first});
    if (const std::optional<double> number = applied.operand) {
      step.number = dtype == DType::kFloat64 ? Tensor::Scalar(*number)
                                             : Tensor::Scalar(static_cast<float>(*number));
    }
  }
}

ChainRun::ChainRun(const Chain& chain, const KernelContext& context, Tensor& result)
    : chain_(&chain), result_(MutableData<char>(result)), element_size_(SizeOf(result.dtype())) {
  if (empty() || result.size() == 0) return;
  const size_t last = context.node().inputs.size() - 1;
  for (size_t i = 0; const Chain::Step& step : chain.steps) {
    std::optional<NumberReader>& reader = operands_.at(i++);
    if (step.number.defined()) reader.emplace(step.number, result.shape());
    if (const size_t input = step.operand.value_or(0); input > 0) {
      reader.emplace(context.input(last, input - 1), result.shape());
    }
  }
}

void ChainRun::Apply(int64_t begin, int64_t count) const {
  for (const int64_t end = begin + count; begin < end && !empty(); begin += kTileSize) {
    ApplyToTile(result_ + begin * element_size_, begin, std::min(kTileSize, end - begin));
  }
}

void ChainRun::ApplyToBlock(int64_t top, int64_t rows, int64_t width, int64_t left,
                            int64_t right) const {
  if (right - left == width) return Apply(top * width, rows * width);
  for (int64_t row = top; row < top + rows; ++row) Apply(row * width + left, right - left);
}

void ChainRun::ApplyToTile(const void* in, int64_t begin, int64_t count) const {
  Tile so_far;
  Tile buffer;
  const void* const start = in;
  for (size_t i = 0; const Chain::Step& step : chain_->steps) {
    const std::optional<NumberReader>& reader = operands_[i++];
    const void* other = reader ? reader->Read(begin, count, buffer) : step.operand ? start : in;
    if (step.is_operand_first) std::swap(in, other);
    void* const out = &step == &chain_->steps.back()
                          ? static_cast<void*>(result_ + begin * element_size_)
                          : &so_far;
    step.map(in, other, out, count);
    in = out;
  }
}

}  // namespace sporadic::cpu
