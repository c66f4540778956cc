#include "fusion/columns.h"

#include <sporadic/internal/divider.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

using Kind = ResultColumn::Kind;

/// One thread sums a whole bag, so a longer one would hold up the rest.
constexpr int64_t kLongestBag = 2048;
constexpr int64_t kLongestMeanBag = 256;

int64_t WidthOf(const ResultColumn& column) {
  if (column.format) return column.format->width;
  return Shape(std::span(column.table.shape().begin() + 1, column.table.shape().end())).size();
}

/// A `ResultColumn`, in packs of `kCount` floats. Its functions say whether the data is usual.
template <int kCount>
struct DeviceColumn {
  using Floats = Pack<float, kCount>;

  __device__ bool Read(int64_t row, int64_t rows, int64_t pack, Floats& result) const {
    if (kind == Kind::kCopy) return ReadRow(row, pack, result);
    if (kind == Kind::kRows) return ReadRow(ids[row * id_step + first_id], pack, result);
    const auto start_of = [&](int64_t bag) {
      if (kind == Kind::kBags) return bags[bag];
      return PartitionPoint(0, ids.size(), [&](int64_t k) { return bags[2 * k] < bag; });
    };
    // If each row passes, the bags cover all entries, and so each of those is checked.
    const int64_t begin = start_of(row);
    const int64_t end = start_of(row + 1);
    if (begin < 0 || end < begin || end > ids.size() || end - begin > kLongestBag) return false;
    if ((row == 0 && begin != 0) || (row == rows - 1 && end != ids.size())) return false;
    for (int64_t k = begin; k < end && kind == Kind::kSafeBags; ++k) {
      if (bags[2 * k] != row || IsOutside(bags[2 * k + 1], bag_width)) return false;
    }
    return Pool(begin, end, pack, result);
  }

  __device__ bool ReadRow(int64_t id, int64_t pack, Floats& result) const {
    if (IsOutside(id, table_rows)) return false;
    result = PackOf(id, pack);
    return true;
  }

  __device__ Floats PackOf(int64_t id, int64_t pack) const {
    if (codes.empty()) return table[id * packs + pack];
    Floats floats;
    SPORADIC_UNROLL
    for (int j = 0; j < kCount; ++j)
      floats[j] = QuantizedElement(format, codes, id, pack * kCount + j);
    return floats;
  }

  __device__ bool IsKept(int64_t id, float weight) const {
    return kind == Kind::kBags || (id >= 0 && (divisor == Divisor::kOne || weight > 0));
  }

  /// Weights are divided first, so that huge ones do not overflow.
  __device__ float DivisorOfWeights(int64_t begin, int64_t end) const {
    double sum = 0;
    for (int64_t k = begin; k < end; ++k) {
      const double weight = weights[k];
      if (IsKept(ids[k], weights[k])) sum += divisor == Divisor::kCount ? weight : weight * weight;
    }
    return static_cast<float>(divisor == Divisor::kCount ? sum : std::sqrt(sum));
  }

  __device__ bool Pool(int64_t begin, int64_t end, int64_t pack, Floats& result) const {
    constexpr int kInFlight = 2;
    const bool shares = !weights.empty() && divisor != Divisor::kOne;
    const float total = shares ? DivisorOfWeights(begin, end) : 1;
    bool is_usual = true;
    int64_t kept = 0;
    result = {};
    for (int64_t first = begin; first < end; first += kInFlight) {
      const auto count = static_cast<int>(end - first);
      const auto id = ids.Load<kInFlight>(first, count);
      Floats terms[kInFlight];
      SPORADIC_UNROLL
      for (int i = 0; i < kInFlight; ++i)
        terms[i] = PackOf(IsOutside(id[i], table_rows) ? 0 : id[i], pack);
      SPORADIC_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        const float weight = weights.empty() || i >= count ? 1 : weights[first + i];
        if (i >= count || !IsKept(id[i], weight)) continue;
        is_usual &= !IsOutside(id[i], table_rows);
        ++kept;
        const float share = shares ? weight / total : weight;
        for (int j = 0; j < kCount; ++j) result[j] += share * terms[i][j];
      }
    }
    if (kept == 0 && default_id >= 0) return ReadRow(default_id, pack, result);
    if (total == 0) result = {};
    for (int j = 0; j < kCount && !shares; ++j) result[j] = Divide(result[j], divisor, kept);
    return is_usual;
  }

  int64_t left;  ///< Where it starts in a row of the result.
  int64_t packs;
  Kind kind;
  Divisor divisor;
  Span<const Floats> table;
  int64_t table_rows;
  Indices ids;
  int64_t first_id;
  int64_t id_step;
  Indices bags;
  Span<const float> weights;
  int64_t bag_width;
  int64_t default_id;
  Span<const uint8_t> codes;  ///< In place of `table`, if that is quantised.
  RowFormat format;
};

template <int kCount>
struct PoolEachPack {
  static constexpr bool kGathers = true;

  __device__ void operator()(int64_t i) const {
    const Divider::Result at = by_row(i);
    const auto starts_before = [&](int64_t k) { return columns[k].left <= at.remainder; };
    const auto& column = columns[PartitionPoint(1, columns.size(), starts_before) - 1];
    Pack<float, kCount> pack{};
    if (!column.Read(static_cast<int64_t>(at.quotient), rows, at.remainder - column.left, pack))
      alarm(i);
    out[i] = pack;
  }

  Span<const DeviceColumn<kCount>> columns;
  Span<Pack<float, kCount>> out;
  int64_t rows;
  Divider by_row;
  Alarm alarm;
};

template <int kCount>
void PoolInPacks(KernelContext& context, std::span<const ResultColumn> columns, Tensor& result) {
  using Floats = Pack<float, kCount>;
  std::vector<DeviceColumn<kCount>> listed;
  listed.reserve(columns.size());
  int64_t packs = 0;
  for (const ResultColumn& column : columns) {
    listed.push_back(
        {packs, WidthOf(column) / kCount, column.kind, column.divisor,
         column.format ? Span<const Floats>() : In<Floats>(column.table), column.table.dim(0),
         column.ids, column.id_column.value_or(0), column.id_column ? column.ids.dim(1) : 1,
         column.bags, column.weights.size() > 0 ? In<float>(column.weights) : Span<const float>(),
         column.kind == Kind::kSafeBags ? column.dense_shape[1] : 0, column.default_id.value_or(-1),
         column.format ? In<uint8_t>(column.table) : Span<const uint8_t>(),
         column.format.value_or(RowFormat())});
    packs += listed.back().packs;
  }
  const Span<Floats> out = Out<Floats>(result);
  ForEach(context, out.size(),
          PoolEachPack<kCount>{Upload(context, listed), out, result.dim(0), Divider(packs),
                               Alarm(context)});
}

void PoolAtOnce(KernelContext& context, std::span<const ResultColumn> columns, Tensor& result) {
  const bool is_wide = std::ranges::all_of(
      columns, [](const ResultColumn& column) { return WidthOf(column) % 4 == 0; });
  (is_wide ? PoolInPacks<4> : PoolInPacks<1>)(context, columns, result);
}

void PoolSafeBags(KernelContext& context, const ResultColumn& column, Tensor& result) {
  const Indices ids("ids", column.ids);
  const int64_t height = column.dense_shape[0];
  const int64_t width = column.dense_shape[1];
  const Span<const double> weights =
      column.weights.defined() && column.divisor != Divisor::kOne
          ? In<double>(Converted(context, Widened(context, column.weights), DType::kFloat64))
          : Span<const double>();
  const auto is_kept = [=] __device__(int64_t k) {
    return ids[k] >= 0 && (weights.empty() || weights[k] > 0);
  };
  const Indices at(column.bags);
  const bool validates = column.validates;
  Check(
      context, at.size(),
      [=] __device__(int64_t i) {
        return (validates || is_kept(i / 2)) && IsOutside(at[i], i % 2 == 0 ? height : width);
      },
      OutsideShapeMessage("indices"),
      [=] __device__(int64_t i, Numbers numbers) {
        numbers(i / 2, i % 2, at[i], i % 2 == 0 ? height : width, i % 2);
      });
  const int64_t limit = column.table.dim(0);
  Check(
      context, ids.size(), [=] __device__(int64_t k) { return is_kept(k) && ids[k] >= limit; },
      OutsideMessage("ids", {limit, kParamsRows}),
      [=] __device__(int64_t k, Numbers numbers) { numbers(k, ids[k]); });
  if (result.size() == 0 || limit == 0) return Clear(context, result);

  const Groups bags =
      GroupKept(context,
                Tabulate(context, ids.size(),
                         [=] __device__(int64_t k) { return is_kept(k) ? at[2 * k] : height; }),
                height);
  const Ints sources =
      Tabulate(context, ids.size(), [=] __device__(int64_t i) { return ids[bags.order[i]]; });
  PoolBags(context,
           {.pointers = bags.pointers, .sources = {"ids", sources}, .source_bound = kParamsRows},
           column.weights.size() == 0 ? Tensor() : Permuted(context, column.weights, bags.order),
           column.divisor, column.table, result);
  if (!column.default_id) return;
  const Elements table(column.table);
  const Elements out(result);
  const int64_t first = *column.default_id * result.dim(1);
  const int64_t cells = result.dim(1);
  ForEachCell(context, height, cells, [=] __device__(int64_t bag, int64_t j) {
    if (bags.length(bag) == 0) out.Set(bag * cells + j, table, first + j);
  });
}

/// The same lookup, in a table of just the rows that its ids name.
ResultColumn Dequantized(KernelContext& context, ResultColumn column, RowFormat format) {
  const Indices all("ids", column.ids);
  const int64_t first = column.id_column.value_or(0);
  const int64_t step = column.id_column ? column.ids.dim(1) : 1;
  const int64_t count = all.size() / step;
  const Ints ids =
      Tabulate(context, count, [=] __device__(int64_t k) { return all[k * step + first]; });
  Tensor rows =
      ScratchTensor(context, DType::kFloat32, {count + (column.default_id ? 1 : 0), format.width});
  Tensor positions = ScratchTensor(context, DType::kInt64, {count});
  ReadQuantized(context, {format, column.kind == Kind::kSafeBags, column.default_id}, column.table,
                ids, rows, Out<int64_t>(positions));
  column.table = std::move(rows);
  column.ids = std::move(positions);
  column.id_column = std::nullopt;
  column.format = std::nullopt;
  if (column.default_id) column.default_id = 0;
  return column;
}

/// For any data, with checks that name the fault.
void PoolAlone(KernelContext& context, const ResultColumn& column, Tensor& result) {
  if (column.format)
    return PoolAlone(context, Dequantized(context, column, *column.format), result);
  if (column.kind == Kind::kSafeBags) return PoolSafeBags(context, column, result);
  const Indices ids("ids", column.ids);
  if (column.kind == Kind::kBags) {
    const Pointers bags = CheckedPointers(context, {"row_splits", column.bags}, ids.size());
    return PoolBags(context, {.pointers = bags, .sources = ids, .source_bound = kParamsRows},
                    column.weights, column.divisor, column.table, result);
  }
  const int64_t first = column.id_column.value_or(0);
  const int64_t step = column.id_column ? column.ids.dim(1) : 1;
  const Ints own = Tabulate(context, result.dim(0),
                            [=] __device__(int64_t row) { return ids[row * step + first]; });
  CheckInRange(context, {"ids", own}, {column.table.dim(0), kParamsRows});
  const int64_t width = WidthOf(column);
  TakeInto(context, column.table, result,
           [=] __device__(int64_t i) { return own[i / width] * width + i % width; });
}

}  // namespace

void PoolColumns(KernelContext& context, std::span<const ResultColumn> columns, Tensor& result) {
  const int64_t rows = result.dim(0);
  bool may_be_usual = result.size() > 0 && result.dtype() == DType::kFloat32;
  for (const ResultColumn& column : columns) {
    if (column.kind == Kind::kSafeBags && column.validates) {
      if (int64_t size = 0; __builtin_mul_overflow(rows, column.dense_shape[1], &size))
        throw Error("the shape " + ToString(column.dense_shape) +
                    " has more elements than int64 can count");
    }
    may_be_usual &= column.table.size() > 0 &&
                    (column.kind == Kind::kRows || column.ids.size() / kLongestMeanBag <= rows);
  }
  if (may_be_usual && QueueOf(context).Attempt([&] { PoolAtOnce(context, columns, result); }))
    return;
  if (columns.size() == 1 && columns[0].kind != Kind::kCopy)
    return PoolAlone(context, columns[0], result);

  std::vector<ResultColumn> pooled;
  for (const ResultColumn& column : columns) {
    if (column.kind == Kind::kCopy) {
      pooled.push_back(column);
      continue;
    }
    pooled.push_back(
        {Kind::kCopy, ScratchTensor(context, result.dtype(), {rows, WidthOf(column)})});
    PoolAlone(context, column, pooled.back().table);
  }
  if (result.size() > 0) PoolAtOnce(context, pooled, result);
}

}  // namespace sporadic::gpu
