#pragma once

#include <array>
#include <optional>

#include "rows/program.h"
#include "simd/row_sums.h"

namespace sporadic::cpu {

/// What a lookup does with the rows that a bag names.
struct BagPooling {
  WholeRef table;
  int64_t width;
  int64_t row_bytes;
  SumRowsFunction sum;
  bool is_quantized = false;
  bool is_weighted = false;
  Divisor divisor = Divisor::kOne;
  bool is_safe = false;  ///< As `SafeEmbeddingLookup` drops entries.
  std::optional<int64_t> default_id = {};
};

/// Collects consecutive bags, and sums as many at once as it has room for.
class BagPooler {
 public:
  /// A longer bag is unusual: one thread would sum it, and with more rounding.
  static constexpr int64_t kMostEntries = 4096;

  BagPooler(const BagPooling& how, const RowBlock& block, Lines<float> out)
      : how_(&how), table_(&block[how.table]), out_(out) {
    pointers_[0] = 0;
  }

  /// `fill(ids, weights)` writes up to `most` entries, and returns their number.
  template <class Fill>
  void Add(int64_t most, const Fill& fill) {
    if (most < 0 || most > kMostEntries) throw FallBackToNodes();
    if (bags_ == kMostBags || pointers_[bags_] + most >= kMostEntries) Flush();
    const int64_t begin = pointers_[bags_];
    int64_t count = fill(&ids_[begin], &weights_[begin]);
    if (how_->is_safe || how_->is_weighted) count = Refine(begin, count);
    pointers_[++bags_] = begin + count;
  }

  void Flush();

 private:
  static constexpr int64_t kMostBags = 512;

  /// Drops entries, supplies the default and divides the weights. Returns the new count.
  int64_t Refine(int64_t begin, int64_t count);

  const BagPooling* how_;
  const Tensor* table_;
  Lines<float> out_;
  int64_t bags_ = 0;
  std::array<int64_t, kMostBags + 1> pointers_;
  std::array<int64_t, kMostEntries> ids_;
  std::array<float, kMostEntries> weights_;
};

}  // namespace sporadic::cpu
