#include "algorithms/chain.h"

#include <sporadic/internal/elementwise.h>

namespace sporadic::cpu {

Chain::Chain(const CNode& node) {
  if (!node.attrs.contains("steps")) return;
  const auto& names = std::get<std::vector<std::string>>(node.attrs.at("steps"));
  const auto& positions = std::get<std::vector<int64_t>>(node.attrs.at("positions"));
  size_t operands = 0;
  for (const std::string& name : names) {
    const auto [primitive, function] =
        *std::ranges::find(kElementwiseOperators, name,
                           [](const ElementwiseOperator& op) { return (*op.primitive)->name; });
    const bool has_operand = (*primitive)->inputs.size() == 2 || function == Function::kLeakyReLU;
    steps.push_back({ChooseMap(function, node.outputs[0][0].dtype),
                     has_operand ? std::optional(operands++) : std::nullopt,
                     positions[steps.size()] == 1});
  }
}

ChainRun::ChainRun(const Chain& chain, const KernelContext& context, Tensor& result)
    : chain_(&chain), result_(MutableData<char>(result)), element_size_(SizeOf(result.dtype())) {
  if (empty() || result.size() == 0) return;
  const size_t last = context.node().inputs.size() - 1;
  for (size_t i = 0; i < context.list_size(last); ++i) {
    operands_.at(i).emplace(context.input(last, i), result.shape());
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
  for (const Chain::Step& step : chain_->steps) {
    // NOLINTNEXTLINE(*-unchecked-optional-access): there is a reader for each operand.
    const void* other = step.operand ? operands_[*step.operand]->Read(begin, count, buffer) : in;
    if (step.is_operand_first) std::swap(in, other);
    void* const out = &step == &chain_->steps.back()
                          ? static_cast<void*>(result_ + begin * element_size_)
                          : &so_far;
    step.map(in, other, out, count);
    in = out;
  }
}

}  // namespace sporadic::cpu
