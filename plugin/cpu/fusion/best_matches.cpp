#include <sporadic/internal/pages.h>
#include <sporadic/internal/prepared.h>
#include <sporadic/ops.h>
#include <sporadic/rewrite.h>

#include <atomic>
#include <numeric>

#include "algorithms/dense_product.h"
#include "algorithms/sketch.h"
#include "kernels.h"
#include "simd/lines.h"
#include "unified/sort.h"

// The `TopK` of the products of queries with items. Scores are made a tile at a time, and only
// those that beat a query's present k-th are kept.

namespace sporadic::cpu {
namespace {

constexpr int64_t kMostMatches = 4096;
constexpr int64_t kFewestItems = 2048;
constexpr int64_t kQueriesAtOnce = 128;
constexpr int64_t kScoresAtOnce = 96 * kSketchedItems;
constexpr int64_t kPad = 16;

void InferBestMatches(InferContext& context) {
  const auto [queries, items] = context.inputs<2>();
  const int64_t item_axis = context.attr<bool>("transpose_b") ? 0 : 1;
  MergeDims(queries.dim(1), "the width of the queries", items.dim(1 - item_axis), "the items'");
  const int64_t k = context.attr<int64_t>("k");
  if (items.dim(item_axis) != kUnknown && k > items.dim(item_axis)) Fail("there are too few items");
  context.AddOutput(0, Shape{queries.dim(0), k});
  context.AddOutput(1, Shape{queries.dim(0), k});
}

const Primitive& FusedMatMulTopK() {
  static const Primitive definition{
      .name = "FusedMatMulTopK",
      .summary = "The k largest elements of each row of a product, and their columns.",
      .inputs = {{"x", {DType::kFloat32}, Rank(2)}, {"y", {DType::kFloat32}, Rank(2)}},
      .outputs = {{"values", {DType::kFloat32}}, {"indices", {DType::kInt64}}},
      .attrs = {{"transpose_b", AttrType::kBool}, {"k", AttrType::kInt}},
      .infer = InferBestMatches};
  return definition;
}
constexpr PrimitivePtr kPrimFusedMatMulTopK(FusedMatMulTopK);

struct ScoredItem {
  bool operator<(const ScoredItem& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }

  uint32_t key;
  float score;
  int64_t index;
};

/// The best items of some queries, among those that one thread has scored in ascending order.
class Shortlists {
 public:
  /// `room` holds `2 * k` items for each query.
  Shortlists(std::span<ScoredItem> room, int64_t queries, int64_t k)
      : room_(room), queries_(queries), k_(k), period_(std::lcm(queries, kPad)) {
    bars_.fill(NAN);  // Every score passes it.
  }

  /// `bounds` has a row for each of the `items`, from `first_item` on. No score, which
  /// `score_at(i)` gives, exceeds its bound.
  template <class ScoreAt>
  void Offer(const float* bounds, int64_t first_item, int64_t items, const ScoreAt& score_at) {
    const int64_t count = items * queries_;
    for (int64_t i = 0; (i = find_above_(bounds, bars_.data(), period_, i, count)) < count; ++i) {
      const int64_t query = i % queries_;
      const float score = score_at(i);
      if (score <= bars_[query]) continue;
      const auto key = static_cast<uint32_t>(key_of_(score));
      room_[2 * k_ * query + held_[query]++] = {key, score, first_item + i / queries_};
      if (held_[query] == 2 * k_) RaiseBar(query);
    }
  }

  std::span<ScoredItem> Of(int64_t query) const {
    return room_.subspan(2 * k_ * query, held_[query]);
  }

 private:
  void RaiseBar(int64_t query) {
    const std::span<ScoredItem> own = Of(query);
    std::nth_element(own.begin(), own.begin() + k_ - 1, own.end());
    held_[query] = k_;
    for (int64_t i = query; i < period_ + kPad; i += queries_) bars_[i] = own[k_ - 1].score;
  }

  decltype(LineRoutines::find_above) find_above_ = ChooseLineRoutines().find_above;
  RankKeys<float> key_of_{DType::kFloat32, true};
  std::span<ScoredItem> room_;
  int64_t queries_;
  int64_t k_;
  int64_t period_;
  std::array<int64_t, kQueriesAtOnce> held_{};
  std::array<float, (kQueriesAtOnce + 1) * kPad> bars_;
};

/// `product` has a row for each item, and a column for each query. With a sketch there is one
/// query.
void ShortlistInParallel(const KernelContext& context, const Product<float>& product,
                         const ItemSketch* sketch, std::span<Shortlists> of_threads) {
  const ProductRoutines<float> routines = ChooseProducts<float>();
  const int64_t tile = kScoresAtOnce / product.columns;
  const int64_t stretch = tile * CeilDiv(8192, tile);
  std::atomic<int64_t> next = 0;
  context.ParallelFor(std::ssize(of_threads), [&](int64_t thread) {
    alignas(Memory::kAlignment) std::array<float, kScoresAtOnce + kPad> scores{};
    for (int64_t first = 0; (first = next.fetch_add(stretch)) < product.rows;) {
      for (const int64_t end = std::min(first + stretch, product.rows); first < end;
           first += tile) {
        context.CheckCancelled();
        const int64_t items = std::min(tile, end - first);
        const auto score = [&](int64_t item, int64_t count, float* out) {
          Product<float> part = product;
          part.a.data = product.a.At(item, 0);
          part.c = out;
          part.rows = count;
          if (part.depth > 0) Multiply(routines, part);
          return *out;
        };
        Shortlists& lists = of_threads[thread];
        if (sketch == nullptr) {
          score(first, items, scores.data());
          lists.Offer(scores.data(), first, items, [&](int64_t i) { return scores[i]; });
        } else {
          sketch->Bound(SpanAt(product.b.data, product.depth), first, first + items, scores.data());
          lists.Offer(scores.data(), first, items,
                      [&](int64_t i) { return score(first + i, 1, &scores[i]); });
        }
      }
    }
  });
}

void FindBestMatches(KernelContext& context, const ItemSketch* sketch) {
  const auto [x, y] = context.inputs<2>();
  const int64_t k = AttrOf<int64_t>(context, "k");
  const bool has_item_rows = AttrOf<bool>(context, "transpose_b");
  const int64_t depth = x.dim(1);
  const int64_t items = y.dim(has_item_rows ? 0 : 1);
  auto* const values = MutableData<float>(context.AllocateOutput(0));
  auto* const indices = MutableData<int64_t>(context.AllocateOutput(1));
  const int64_t threads = std::clamp<int64_t>(items / (16 * k + 4096), 1, context.threads());
  const int64_t most = std::min(x.dim(0), sketch != nullptr ? 1 : kQueriesAtOnce);
  const std::span<ScoredItem> room = context.Scratch<ScoredItem>(2 * k * threads * (most + 1));
  const std::span<float> packed = context.Scratch<float>(InWholeStrips<float>(most) * depth);
  for (int64_t first = 0; first < x.dim(0); first += most) {
    const int64_t count = std::min(most, x.dim(0) - first);
    Product<float> product{{Data<float>(y), has_item_rows ? depth : 1, has_item_rows ? 1 : items},
                           {Data<float>(x) + first * depth, 1, depth},
                           nullptr,
                           count,
                           items,
                           count,
                           depth};
    if (most > 1) {
      ChooseProducts<float>().pack(product.b, depth, count, packed.data());
      product.b = {packed.data(), kStripColumns<float>, depth};
      product.is_packed = true;
    }
    std::vector<Shortlists> lists;
    lists.reserve(threads);
    for (int64_t t = 0; t < threads; ++t)
      lists.emplace_back(room.subspan(2 * k * most * t), count, k);
    ShortlistInParallel(context, product, sketch, lists);
    for (int64_t query = 0; query < count; ++query) {
      const auto finalists = room.last(2 * k * threads).begin();
      auto end = finalists;
      for (const Shortlists& list : lists) end = std::ranges::copy(list.Of(query), end).out;
      std::nth_element(finalists, finalists + k - 1, end);
      std::sort(finalists, finalists + k);
      for (int64_t j = 0; j < k; ++j) {
        values[(first + query) * k + j] = finalists[j].score;
        indices[(first + query) * k + j] = finalists[j].index;
      }
    }
  }
}

class BestMatches final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    // Processes that share a mapped file would each have a sketch of their own.
    const Tensor& items = context.node().inputs[1][0].abstract().value;
    may_sketch_ = items.defined() && !IsMapped(items.data()) && context.attr<bool>("transpose_b");
  }

  void Launch(KernelContext& context) const override {
    // More queries take longer to multiply than the items to read, and fewer items stay in a cache.
    constexpr int64_t kMostSketchedQueries = 3;
    constexpr int64_t kFewestSketchedBytes = 4 << 20;
    const auto [queries, items] = context.inputs<2>();
    const bool sketches = may_sketch_ && queries.dim(0) <= kMostSketchedQueries &&
                          items.dim(1) >= 8 && items.byte_size() >= kFewestSketchedBytes;
    FindBestMatches(
        context,
        sketches ? &sketch_.Get([&] { return ItemSketch(context, context.input(1)); }) : nullptr);
  }

 private:
  bool may_sketch_ = false;
  Prepared<ItemSketch> sketch_;
};

void FuseBestMatches(RewriteContext& context) {
  const Match best = context.result().Of(kPrimTopK).With("largest", true);
  const Match scores = best[0].Of(kPrimMatMul).Used(1).With("transpose_a", false);
  if (!scores || scores.dtype() != DType::kFloat32 || scores.shape().rank() != 2) return;
  const int64_t k = best.shape()[1];
  const int64_t items = scores.shape()[1];
  if (best[1].constant() == nullptr || k < 1 || k > kMostMatches) return;
  if (items != kUnknown && items < std::max(kFewestItems, 8 * k)) return;
  const CNode& fused =
      context.graph().Apply(kPrimFusedMatMulTopK, scores.node()->inputs,
                            {{"transpose_b", scores.node()->attrs.at("transpose_b")}, {"k", k}});
  for (const size_t output : {0, 1})
    context.Replace(context.node().output(output), fused.output(output));
}

const KernelRegistration kBestMatchesKernel(kPrimFusedMatMulTopK, kCpu, MakeKernel<BestMatches>());
const RewriteRegistration kBestMatchesRule({"best matches", Stage::kFuse, kCpu, FuseBestMatches});

}  // namespace
}  // namespace sporadic::cpu
