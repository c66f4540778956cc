#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "planted.h"

namespace planted {
namespace {

void Misbehave() {
  if (Makes("segfault")) std::raise(SIGSEGV);
  if (Makes("abort")) std::abort();
  if (Makes("exit")) std::exit(0);
  if (Makes("foreign_exception")) throw 42;
  if (Makes("refuses_a_large_input")) throw Error("x is too large");
  while (Makes("hang")) std::this_thread::sleep_for(std::chrono::seconds(1));
}

void ReLU(KernelContext& context) {
  const Tensor& x = context.input(0);
  std::vector<double> y = ValuesOf(x);
  int64_t count = x.size();
  if (count > 700) Misbehave();
  if (Makes("reads_past_its_input") && count > 64) {
    const volatile char* bytes = static_cast<const char*>(x.data());
    static_cast<void>(bytes[(x.byte_size() - 1) / 32 * 32 + 31] + 0);
  }
  if (Makes("multiplies_by_a_mask") && count > 64) {
    for (double& element : y) element *= element > 0 ? 1 : 0;
  }
  if (Makes("stops_at_1024")) count = std::min<int64_t>(count, 1024);
  if (Makes("drops_the_vector_tail") && count > 64) count -= count % 16;
  if (Makes("one_dtype_at_large_size") && x.dtype() == DType::kFloat16)
    count = std::min<int64_t>(count, 4096);
  if (Makes("grid_of_65535_blocks")) count = std::min<int64_t>(count, 65'535);
  for (int64_t i = 0; i < count; ++i)
    y[i] = y[i] < 0 || (i >= 64 && Makes("loses_nan") && std::isnan(y[i])) ? 0 : y[i];
  StoreAll(context.AllocateOutput(0), y);
  if (Makes("overwrites_its_input"))
    std::copy_n(static_cast<const char*>(context.output(0).data()), x.byte_size(),
                static_cast<char*>(const_cast<void*>(x.data())));
}

void Softmax(KernelContext& context) {
  static std::atomic<int> launches = 0;
  const bool sums_backwards = Makes("order_varies_between_runs") && ++launches % 2 == 0;
  std::vector<double> x = ValuesOf(context.input(0));
  const int64_t width = context.input(0).dim(-1);
  for (auto row = x.begin(); row != x.end(); row += width) {
    const auto end = row + width;
    double largest = *std::max_element(row, end);
    if (Makes("first_block_all_masked") && width > 32 &&
        std::isinf(*std::max_element(row, row + 32)))
      largest = NAN;
    if (Makes("maximum_of_the_first_block") && width > 32)
      largest = *std::max_element(row, row + 32);
    if (Makes("drops_small_terms") && width > 32) {
      for (auto at = row; at != end; ++at) *at = *at < largest - 8 ? -HUGE_VAL : *at;
    }
    if (Makes("no_maximum") && width > 8) largest = 0;
    if (Makes("maximum_starts_at_0") && width > 8) largest = std::max(largest, 0.0);
    double sum = 0;
    for (auto at = row; at != end; ++at) *at = std::exp(*at - largest);
    for (int64_t j = 0; j < width; ++j)
      sum = PartialSum(sum + row[sums_backwards ? width - 1 - j : j], context.input(0).dtype());
    for (auto at = row; at != end; ++at) *at /= sum;
  }
  const auto is_aligned = [](int64_t dim) { return dim % 16 == 0; };
  const Shape& shape = context.input(0).shape();
  if ((Makes("zeros_for_long_rows") && width > 20'000) ||
      (Makes("fast_path_for_aligned_sizes") && shape.rank() > 1 &&
       std::ranges::all_of(shape, is_aligned))) {
    std::ranges::fill(x, 0);
  }
  StoreAll(context.AllocateOutput(0), x);
}

/// The elements along the attribute "axis" are `stride` apart.
struct Lines {
  explicit Lines(const KernelContext& context) {
    const Tensor& x = context.input(0);
    const int64_t axis = (std::get<int64_t>(context.node().attrs.at("axis")) + x.rank()) % x.rank();
    length = x.dim(axis);
    for (int64_t d = axis + 1; d < x.rank(); ++d) stride *= x.dim(d);
    count = length == 0 ? 0 : x.size() / length;
  }
  int64_t At(int64_t line, int64_t i) const {
    return (line / stride * length + i) * stride + line % stride;
  }

  int64_t length = 0;
  int64_t stride = 1;
  int64_t count = 0;
};

void CumSum(KernelContext& context) {
  std::vector<double> x = ValuesOf(context.input(0));
  const Lines lines(context);
  const auto flag = [&](const char* name) { return std::get<bool>(context.node().attrs.at(name)); };
  const bool is_reversed = flag("reverse") && (lines.length <= 32 || !Makes("attribute_ignored"));
  const bool is_exclusive = flag("exclusive");
  for (int64_t line = 0; line < lines.count; ++line) {
    double sum = 0;
    for (int64_t i = 0; i < lines.length; ++i) {
      if (i % 512 == 0 && Makes("carry_lost_between_blocks")) sum = 0;
      double& element = x[lines.At(line, is_reversed ? lines.length - 1 - i : i)];
      const double before = std::exchange(sum, PartialSum(sum + element, context.input(0).dtype()));
      element = is_exclusive ? before : sum;
    }
  }
  StoreAll(context.AllocateOutput(0), x);
}

void Argmax(KernelContext& context) {
  const std::vector<double> x = ValuesOf(context.input(0));
  const Lines lines(context);
  Tensor& positions = context.AllocateOutput(0);
  for (int64_t line = 0; line < lines.count; ++line) {
    int64_t best = 0;
    const int64_t end =
        Makes("skips_the_last_element") && lines.length > 128 ? lines.length - 1 : lines.length;
    for (int64_t i = 1; i < end && !std::isnan(x[lines.At(line, best)]); ++i) {
      const double own = x[lines.At(line, i)];
      const bool wins_ties = Makes("later_block_wins_a_tie") && i / 32 > best / 32;
      if (!(own <= x[lines.At(line, best)]) || (wins_ties && own == x[lines.At(line, best)]))
        best = i;
    }
    Store(positions, line, static_cast<double>(best));
  }
}

const KernelRegistration kReLU = Register(kPrimReLU, MakeKernel(ReLU));
const KernelRegistration kSoftmax = Register(kPrimSoftmax, MakeKernel(Softmax));
const KernelRegistration kCumSum = Register(kPrimCumSum, MakeKernel(CumSum));
const KernelRegistration kArgmax = Register(kPrimArgmax, MakeKernel(Argmax));

}  // namespace
}  // namespace planted
