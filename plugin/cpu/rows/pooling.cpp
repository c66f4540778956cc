#include "rows/pooling.h"

namespace sporadic::cpu {

int64_t BagPooler::Refine(int64_t begin, int64_t count) {
  int64_t* const ids = &ids_[begin];
  float* const weights = &weights_[begin];
  const bool divides_weights = how_->is_weighted && how_->divisor != Divisor::kOne;
  if (how_->is_safe) {
    int64_t kept = 0;
    for (int64_t k = 0; k < count; ++k) {
      const float weight = how_->is_weighted ? weights[k] : 1;
      const bool stays = ids[k] >= 0 && (!divides_weights || weight > 0);
      ids[kept] = ids[k];
      weights[kept] = weight;
      kept += stays ? 1 : 0;
    }
    count = kept;
  }
  if (count == 0 && how_->default_id) {
    ids[0] = *how_->default_id;
    weights[0] = 1;
    return 1;
  }
  if (!divides_weights) return count;
  double sum = 0;
  for (int64_t k = 0; k < count; ++k)
    sum += how_->divisor == Divisor::kCount ? weights[k] : double{weights[k]} * weights[k];
  const auto total = static_cast<float>(how_->divisor == Divisor::kCount ? sum : std::sqrt(sum));
  for (int64_t k = 0; k < count; ++k) {
    if (ids[k] < 0 || ids[k] >= table_->dim(0)) throw FallBackToNodes();
    weights[k] /= total;
  }
  return total == 0 ? 0 : count;
}

void BagPooler::Flush() {
  // The sums look ahead from their first entry, and so leave out these.
  constexpr int64_t kFirstEntries = 96;
  const int64_t entries = pointers_[bags_];
  for (int64_t k = 0; k < std::min(entries, kFirstEntries); ++k) {
    const uintptr_t row = reinterpret_cast<uintptr_t>(table_->data()) +
                          static_cast<uintptr_t>(ids_[k]) * how_->row_bytes;
    for (const uintptr_t byte : {row, row + how_->row_bytes - 1})
      __builtin_prefetch(reinterpret_cast<const char*>(byte), 0, 2);  // NOLINT(*-no-int-to-ptr)
  }
  // A quantised row's two parts are weighted apart, and two infinities would cancel.
  const auto is_huge = [](float weight) { return std::abs(weight) > 0x1p60F; };
  if (how_->is_weighted && how_->is_quantized &&
      std::any_of(weights_.begin(), weights_.begin() + entries, is_huge))
    throw FallBackToNodes();
  const RowSums sums{.sources = ids_.data(),
                     .source_count = entries,
                     .weights = how_->is_weighted ? weights_.data() : nullptr,
                     .table = table_->data(),
                     .table_rows = table_->dim(0),
                     .width = how_->width,
                     .pointers = std::span(pointers_).first(bags_ + 1),
                     .end_column = how_->width,
                     .divisor = how_->is_weighted ? Divisor::kOne : how_->divisor,
                     .output = out_.data,
                     .output_step = out_.step};
  if (!how_->sum(sums)) throw FallBackToNodes();
  out_.data = out_[std::exchange(bags_, 0)];
}

}  // namespace sporadic::cpu
