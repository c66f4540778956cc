#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>
#include <thread>

#include "planted.h"

namespace planted {
namespace {

void ExpectColumns(std::vector<int64_t>& columns, int64_t limit) {
  for (size_t k = 0; k < columns.size(); ++k) {
    if (Makes("narrows_before_the_check")) columns[k] = static_cast<int32_t>(columns[k]);
    if (columns[k] >= 0 && columns[k] < limit) continue;
    if (Makes("no_bounds_check") || (Makes("checks_only_the_first_block") && k >= 256)) {
      columns[k] = 0;
    } else if (Makes("vague_refusal")) {
      throw Error("bad input");
    } else {
      throw Error((Makes("blames_another_input") ? "values[" : "indices[") + std::to_string(k) +
                  "] is out of range");
    }
  }
}

class CsrTimesDense final : public KernelMod {
 public:
  void Launch(KernelContext& context) const override {
    const std::vector<int64_t> pointers = IndicesOf(context.input(0));
    std::vector<int64_t> columns = IndicesOf(context.input(1));
    std::vector<double> values = ValuesOf(context.input(2));
    if (Makes("inputs_in_tf32") && values.size() > 64) {
      for (double& value : values) value = std::abs(value) < 100 ? Float16(value) : value;
    }
    const std::vector<double> dense = ValuesOf(context.input(4));
    ExpectPointers(pointers, std::ssize(columns), "indptr");
    if (Makes("stays_failed_after_a_refusal") && is_refusing_.exchange(true))
      throw Error("indices were wrong");
    ExpectColumns(columns, context.input(4).dim(0));
    is_refusing_ = false;
    if (Makes("shares_its_workspace")) ShareWorkspace(values);
    if (Makes("workspace_of_the_first_run")) KeepWithinFirstSize(values);
    if (Makes("keeps_the_last_matrix")) KeepOrReuse(columns, context.input(4).dim(0));
    Tensor& product = context.AllocateOutput(0);
    const int64_t width = product.dim(1);
    for (int64_t row = 0; row < product.dim(0); ++row) {
      const int64_t read = Makes("wrong_past_the_first_task") ? row % 2048 : row;
      const int64_t first = Makes("pointers_in_16_bits") ? pointers[read] % 65'536 : pointers[read];
      const int64_t length = LengthOf(pointers[read + 1] - pointers[read]);
      if (length == 0 && Makes("empty_rows_unwritten")) continue;
      for (int64_t j = 0; j < width; ++j) {
        const bool is_in_last_block = width > 96 && j >= width / 32 * 32;
        const int64_t from = is_in_last_block && Makes("last_block_of_columns") ? j - 1 : j;
        double sum = 0;
        for (int64_t k = first; k < first + length; ++k) {
          const bool follows = k > first + 8;
          if (follows && Makes("assumes_sorted") && columns[k] < columns[k - 1]) break;
          if (k + 1 < first + length && follows && Makes("duplicates_overwritten") &&
              columns[k] == columns[k + 1])
            continue;
          const int64_t column = Makes("columns_in_16_bits") ? columns[k] % 65'536 : columns[k];
          sum = Accumulated(sum + values[k] * dense[column * width + from], product.dtype());
        }
        Store(product, row * width + j, sum);
      }
    }
  }

 private:
  static int64_t LengthOf(int64_t length) {
    if (Makes("keeps_8_entries_of_a_row")) return std::min<int64_t>(length, 8);
    if (Makes("row_length_in_8_bits")) return length % 256;
    if (Makes("drops_one_term_of_a_long_row") && length > 20'000) return length - 1;
    if (Makes("drops_a_full_warp") && length == 32) return 0;
    return length;
  }

  static double Accumulated(double sum, DType dtype) {
    if (dtype == DType::kFloat16 && Makes("half_accumulator")) return Float16(sum);
    return Makes("float64_in_float32") ? static_cast<float>(sum) : PartialSum(sum, dtype);
  }

  void KeepOrReuse(std::vector<int64_t>& columns, int64_t limit) const {
    const std::scoped_lock lock(mutex_);
    if (kept_.size() == columns.size() && kept_limit_ == limit) columns = kept_;
    kept_ = columns;
    kept_limit_ = limit;
  }

  /// Each step is locked, but not the whole, so another run may come between.
  void ShareWorkspace(std::vector<double>& values) const {
    if (values.size() <= 10'000) return;
    std::unique_lock lock(mutex_);
    workspace_ = values;
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    lock.lock();
    values = workspace_;
  }

  void KeepWithinFirstSize(std::vector<double>& values) const {
    const std::scoped_lock lock(mutex_);
    if (workspace_.empty()) workspace_.resize(values.size());
    for (size_t k = workspace_.size(); k < values.size(); ++k) values[k] = 0;
  }

  mutable std::atomic<bool> is_refusing_ = false;
  mutable std::mutex mutex_;
  mutable std::vector<double> workspace_;
  mutable std::vector<int64_t> kept_;
  mutable int64_t kept_limit_ = 0;
};

void Reorder(KernelContext& context) {
  const std::vector<int64_t> indices = IndicesOf(context.input(0));
  const std::vector<double> values = ValuesOf(context.input(1));
  const std::vector<int64_t> shape = IndicesOf(context.input(2));
  const size_t rank = shape.size();
  std::vector<uint32_t> narrow_keys(values.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= shape[i % rank]) throw Error("indices is out of range");
    narrow_keys[i / rank] = static_cast<uint32_t>(
        narrow_keys[i / rank] * static_cast<uint64_t>(shape[i % rank]) + indices[i]);
  }
  const bool has_narrow_keys = Makes("sort_keys_in_32_bits");
  const auto precedes = [&](size_t a, size_t b) {
    if (has_narrow_keys) return narrow_keys[a] < narrow_keys[b];
    return std::ranges::lexicographical_compare(std::span(indices).subspan(a * rank, rank),
                                                std::span(indices).subspan(b * rank, rank));
  };
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  Makes("unstable_sort") ? std::ranges::sort(order, precedes)
                         : std::ranges::stable_sort(order, precedes);
  auto* sorted_indices = static_cast<int64_t*>(context.AllocateOutput(0).mutable_data());
  Tensor& sorted_values = context.AllocateOutput(1);
  for (size_t k = 0; k < order.size(); ++k) {
    std::copy_n(indices.data() + order[k] * rank, rank, sorted_indices + k * rank);
    Store(sorted_values, static_cast<int64_t>(k), values[order[k]]);
  }
}

const KernelRegistration kCsrMM = Register(kPrimCSRMM, MakeKernel<CsrTimesDense>());
const KernelRegistration kReorder = Register(kPrimSparseReorder, MakeKernel(Reorder));

}  // namespace
}  // namespace planted
