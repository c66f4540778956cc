#include "algorithms/sketch.h"

#include <cmath>
#include <cstring>

#include "algorithms/elements.h"

namespace sporadic::cpu {
namespace {

/// NaN unless it is 0, or so moderate that no product of two such leaves the normal numbers.
float ModerateLength(std::span<const float> x) {
  double squares = 0;
  for (const double element : x) squares += element * element;
  const double length = std::sqrt(squares);
  return length == 0 || (length > 0x1p-40 && length < 0x1p40) ? static_cast<float>(length) : NAN;
}

/// By Cauchy and Schwarz, the margin is the length of the copy's error. It also covers the rounding
/// of both products.
void SketchItem(std::span<const float> item, SketchHead& head, int64_t place) {
  const float length = ModerateLength(item);
  head.margins[place] = length;
  if (std::isnan(length) || length == 0) return;
  float largest = 0;
  for (const float element : item) largest = std::max(largest, std::abs(element));
  const float step = head.steps[place] = largest / INT8_MAX;
  double squares = 0;
  for (auto* code = reinterpret_cast<int8_t*>(&head + 1) + place; const float element : item) {
    *code = static_cast<int8_t>(element / step + std::copysign(0.5F, element));
    const double error = element - double{step} * *code;
    squares += error * error;
    code += kSketchedItems;
  }
  const double rounding = static_cast<double>(item.size() + 4) * 0x1p-22 * length;
  head.margins[place] = static_cast<float>(1.001 * (std::sqrt(squares) + rounding));
}

}  // namespace

ItemSketch::ItemSketch(const KernelContext& context, const Tensor& items)
    : group_bytes_(int64_t{sizeof(SketchHead)} + items.dim(1) * kSketchedItems),
      block_(HostMemory().Allocate(CeilDiv(items.dim(0), kSketchedItems) * group_bytes_)) {
  const int64_t width = items.dim(1);
  const auto sketch_group = [&](int64_t group) {
    const int64_t first = group * kSketchedItems;
    std::memset(&HeadOf(first), 0, group_bytes_);
    for (int64_t i = 0; i < std::min(kSketchedItems, items.dim(0) - first); ++i)
      SketchItem(SpanAt(Data<float>(items) + (first + i) * width, width), HeadOf(first), i);
  };
  ForEach(context, CeilDiv(items.dim(0), kSketchedItems), sketch_group, group_bytes_);
}

void ItemSketch::Bound(std::span<const float> query, int64_t first, int64_t end, float* out) const {
  const float length = ModerateLength(query);
  const auto bound = ChooseLineRoutines().bound;
  for (int64_t i = first; i < end; i += kSketchedItems)
    bound(HeadOf(i), query, length, out + i - first);
}

}  // namespace sporadic::cpu
