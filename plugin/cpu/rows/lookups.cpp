#include <sporadic/internal/combiner.h>
#include <sporadic/internal/quantized.h>
#include <sporadic/ops.h>

#include "kernels.h"
#include "rows/builder.h"
#include "rows/maps.h"
#include "rows/pooling.h"

// Lookups in tables. Each writes its rows where they are next needed, such as in a `Concat`.

namespace sporadic::cpu {
namespace {

/// How the entries of a lookup are divided among the rows.
enum class BagBounds : uint8_t {
  kSplits,
  kOffsets,   ///< Splits without the last, as PyTorch has them.
  kCoo,       ///< The first column of the indices.
  kSegments,  ///< The row of each entry.
};

/// The node that gives a value, if that may be looked through.
using ProducerOf = std::function<const CNode*(Value)>;

bool GathersRows(const CNode& node) {
  if (node.primitive == kPrimQuantizedRows) return !node.attrs.contains("first_id");
  if (node.primitive != kPrimGather || HasBatchDims(node)) return false;
  const Abstract& table = node.inputs[0][0].abstract();
  const Attr& axis = node.attrs.at("axis");
  return table.dtype == DType::kFloat32 &&
         (axis == Attr(int64_t{0}) || axis == Attr(-table.shape.rank()));
}

/// The parts of a pooled lookup, seen through the nodes that it absorbs.
struct BagParts {
  BagParts(const CNode& node, const ProducerOf& producer) {
    const auto part = [&](size_t i) {
      return i < node.inputs.size() && !node.inputs[i].empty() ? node.inputs[i][0] : Value();
    };
    const PrimitivePtr op = node.primitive;
    if (op == kPrimSegmentSum) {
      FindWeightedRows(producer(part(0)), producer);
      bounds = part(1);
      return;
    }
    const bool is_coo = op == kPrimSafeEmbeddingLookup || op == kPrimSparseEmbeddingBag;
    table = part(0);
    ids = part(is_coo ? 2 : 1);
    bounds = part(is_coo ? 1 : 2);
    kind = is_coo                    ? BagBounds::kCoo
           : op == kPrimEmbeddingBag ? BagBounds::kSplits
                                     : BagBounds::kSegments;
    if (kind != BagBounds::kSegments) weights = part(is_coo ? 4 : 3);
    if (is_coo) dense_shape = part(3);
    if (const auto id = node.attrs.find("default_id"); id != node.attrs.end())
      default_id = std::get<int64_t>(id->second);
    if (QuantizedTableOf(node) != nullptr && producer(table) != nullptr) {
      absorbed.push_back(quantized = producer(table));
      table = quantized->inputs[0][0];
      ids = quantized->inputs[1][0];
      if (default_id) default_id = std::get<int64_t>(quantized->attrs.at("first_id"));
    }
  }

  /// `table[ids] * weights`, with those as a column, as TensorFlow's weighted lookup has it.
  void FindWeightedRows(const CNode* terms, const ProducerOf& producer) {
    const CNode* const rows =
        terms != nullptr && terms->primitive == kPrimMul ? producer(terms->inputs[0][0]) : nullptr;
    if (rows == nullptr || !GathersRows(*rows) || rows->output().abstract().shape.rank() != 2 ||
        rows->inputs[0][0].abstract().shape.rank() != 2 ||
        terms->inputs[1][0].abstract().shape != Shape{kUnknown, 1}) {
      return;
    }
    table = rows->inputs[0][0];
    ids = rows->inputs[1][0];
    weights = terms->inputs[1][0];
    absorbed = {terms, rows};
    if (rows->primitive == kPrimQuantizedRows) quantized = rows;
  }

  BagBounds kind = BagBounds::kSegments;
  Value table;  ///< Undefined if the node is no lookup.
  Value ids;
  Value bounds;
  Value weights;
  Value dense_shape;
  std::optional<int64_t> default_id;
  const CNode* quantized = nullptr;
  std::vector<const CNode*> absorbed;
};

/// Whether all dims but the first are known.
bool IsTable(const Abstract& table) {
  return table.shape.rank() > 0 && std::all_of(table.shape.begin() + 1, table.shape.end(),
                                               [](int64_t dim) { return dim > 0; });
}

BagPooling PoolingOf(const RowBuilder& builder, Value table, const CNode* quantized) {
  if (quantized != nullptr) {
    const RowFormat format = FormatOf(quantized->attrs);
    return {builder.Whole(table), format.width, format.row_bytes(),
            ChooseSumQuantizedRows(format.bits), true};
  }
  const int64_t width = SizeFrom(table.abstract().shape, 1);
  return {builder.Whole(table), width, width * 4, ChooseSumRows(DType::kFloat32, DType::kInt64)};
}

std::optional<Shape> AdmitGather(RowTrace& trace) {
  const CNode& node = trace.node();
  if (!GathersRows(node) || !IsTable(trace.input(0).abstract()) || !trace.Rows(trace.input(1)))
    return std::nullopt;
  trace.Whole(trace.input(0));
  trace.traced().worth = node.primitive == kPrimQuantizedRows ? kWorthFusing : 1;
  return trace.InferredShape();
}

std::optional<RowLayout> FollowGather(const RowTrace& trace, const Shape& result) {
  const RowLayout& ids = *trace.layout(trace.input(1));
  return ids.MovedTo(result, ids.axis);
}

void BuildGather(RowBuilder& builder, const RowNode& traced) {
  const CNode& node = *traced.node;
  const bool is_quantized = node.primitive == kPrimQuantizedRows;
  BagPooling how = PoolingOf(builder, node.inputs[0][0], is_quantized ? &node : nullptr);
  how.is_safe = is_quantized && std::get<bool>(node.attrs.at("skips_negative"));
  builder.Defer([=, &builder, &view = builder.View(node.inputs[1][0])](RowsRef target) {
    const int64_t count = view.size();
    builder.Emit(
        count * (20 + how.width / 8),
        [=, source = builder.InOrder(view), take = builder.lines().take](const RowBlock& block) {
          const Tensor& table = block[how.table];
          // The longer of the two dims makes the inner loop.
          const bool is_by_row = count > block.rows;
          const int64_t inner = is_by_row ? count : block.rows;
          for (int64_t i = 0; i < (is_by_row ? block.rows : count); ++i) {
            const auto all_ids = block.Of<const int64_t>(source);
            const auto all_out = block.Of<float>(target);
            const Lines ids =
                is_by_row ? Lines{all_ids[i], 1} : Lines{all_ids.data + i, all_ids.step};
            const Lines out = is_by_row ? Lines{all_out[i], how.width}
                                        : Lines{all_out.data + i * how.width, all_out.step};
            if (how.is_quantized) {
              BagPooler pooler(how, block, out);
              for (int64_t k = 0; k < inner; ++k)
                pooler.Add(1, [&](int64_t* id, float* /*weights*/) { return *id = *ids[k], 1; });
              pooler.Flush();
            } else if (!take({Data<float>(table), how.width}, table.dim(0), ids, out, inner)) {
              throw FallBackToNodes();
            }
          }
        });
  });
}

/// Takes the ids as a matrix, if they are those of one where a mask holds.
bool AdmitMaskedBags(RowTrace& trace, const BagParts& parts) {
  const Value mask = trace.MaskOf(parts.ids);
  const CNode* const places = trace.Producer(parts.bounds, kPrimNonZero);
  if (parts.kind != BagBounds::kCoo || places == nullptr || !places->inputs[0][0].is(mask) ||
      !trace.Rows(mask) || !trace.Rows(parts.ids, mask) ||
      (parts.weights.defined() && !trace.Rows(parts.weights, mask)) || !trace.Sizes()) {
    return false;
  }
  trace.Absorb(*places);
  const RowLayout& layout = *trace.layout(mask);
  return layout.shape.rank() == 2 && layout.shape[0] == layout.batch && layout.axis == 0 &&
         DimsIn(trace.traced().sizes[3]) == layout.shape;
}

/// The node that makes ids of other values, and a cast after it.
std::pair<const CNode*, const CNode*> IdMapOf(Value ids, const ProducerOf& producer) {
  const CNode* const last = producer(ids);
  const bool widens =
      last != nullptr && last->primitive == kPrimCast && ids.abstract().dtype == DType::kInt64;
  const CNode* const map = widens ? producer(last->inputs[0][0]) : last;
  if (map == nullptr || !IsEntryMap(*map)) return {};
  return {map, last};
}

/// The offsets, if `splits` are those and then the number of `ids`.
Value OffsetsOf(Value splits, Value ids, const ProducerOf& producer) {
  const CNode* const joined = producer(splits);
  if (joined == nullptr || joined->primitive != kPrimConcat || joined->inputs[0].size() != 2)
    return {};
  const CNode* const count = producer(joined->inputs[0][1]);
  const bool counts_ids =
      count != nullptr && count->primitive == kPrimTensorShape && count->inputs[0][0].is(ids);
  return counts_ids ? joined->inputs[0][0] : Value();
}

template <bool kIsMasked>
std::optional<Shape> AdmitBags(RowTrace& trace) {
  const auto producer = [&](Value value) { return trace.Producer(value); };
  BagParts parts(trace.node(), producer);
  const Abstract& result = trace.node().output().abstract();
  const int64_t batch = trace.traced().batch;
  if (result.dtype != DType::kFloat32 || !parts.table.defined() || !IsTable(parts.table.abstract()))
    return std::nullopt;
  Shape shape = parts.table.abstract().shape;
  if (parts.quantized != nullptr) shape = {0, FormatOf(parts.quantized->attrs).width};
  shape[0] = batch == kAnyBatch ? kUnknown : batch;
  if (result.shape.has_rank() ? result.shape != shape : batch != kAnyBatch) return std::nullopt;
  shape[0] = batch;
  trace.Whole(parts.table);
  for (const CNode* node : parts.absorbed) trace.Absorb(*node);
  trace.traced().worth = parts.quantized != nullptr || kIsMasked ? kWorthFusing : 1;
  if constexpr (kIsMasked)
    return AdmitMaskedBags(trace, parts) ? std::optional(shape) : std::nullopt;

  if (const Value offsets = OffsetsOf(parts.bounds, parts.ids, producer);
      offsets.defined() && parts.kind == BagBounds::kSplits) {
    trace.Absorb(*producer(parts.bounds));
    trace.Absorb(*producer(producer(parts.bounds)->inputs[0][1]));
    parts.bounds = offsets;
  } else if (const auto [map, last] = IdMapOf(parts.ids, producer); map != nullptr) {
    trace.Absorb(*map);
    trace.Absorb(*last);
    parts.ids = map->inputs[0][0];
  }
  for (const Value part : {parts.ids, parts.bounds, parts.weights, parts.dense_shape})
    trace.Whole(part);
  return shape;
}

/// The tensors of bags that are not dense, as one run has them.
struct SparseBags {
  BagBounds kind;
  WholeRef ids;
  WholeRef bounds;
  WholeRef weights;
  WholeRef dense_shape;
  EntryMap map;

  /// 0 if the parts do not fit together.
  int64_t CountRows(const RowBlock& block, const BagPooling& how) const {
    const int64_t entries = block[ids].size();
    const Tensor& places = block[bounds];
    const Shape weighed = kind == BagBounds::kSegments ? Shape{entries, 1} : Shape{entries};
    if (block[ids].rank() != 1 || (weights.defined() && block[weights].shape() != weighed) ||
        how.default_id.value_or(-1) >= block[how.table].dim(0)) {
      return 0;
    }
    if (kind == BagBounds::kSegments) {
      const int64_t last =
          places.shape() == Shape{entries} && entries > 0 ? places.integer(entries - 1) : -1;
      return last < INT32_MAX ? last + 1 : 0;
    }
    if (kind != BagBounds::kCoo)
      return places.rank() != 1 ? 0 : places.size() - (kind == BagBounds::kSplits ? 1 : 0);
    const Tensor& dims = block[dense_shape];
    const bool fits = places.shape() == Shape{entries, 2} && dims.shape() == Shape{2} &&
                      dims.integer(1) >= 0 && dims.integer(1) <= UINT32_MAX;
    return fits ? dims.integer(0) : 0;
  }

  /// If all blocks pass, their bags cover all entries, and so each of those is checked.
  void Pool(const RowBlock& block, BagPooler& pooler) const {
    const Tensor& values = block[ids];
    const Indices places("", block[bounds]);
    const int64_t entries = values.size();
    const int64_t step = kind == BagBounds::kCoo ? 2 : 1;
    const int64_t columns = kind == BagBounds::kCoo ? block[dense_shape].integer(1) : 0;
    const bool is_searched = kind == BagBounds::kCoo || kind == BagBounds::kSegments;
    const auto start_of = [&](int64_t row) {
      if (is_searched)
        return PartitionPoint(0, entries, [&](int64_t k) { return places[k * step] < row; });
      return row < places.size() ? places[row] : entries;
    };
    int64_t begin = start_of(block.first);
    const int64_t last = start_of(block.first + block.rows);
    if (begin < 0 || last > entries || (block.first == 0 && begin != 0) ||
        (block.first + block.rows == block.batch && last != entries)) {
      throw FallBackToNodes();
    }
    for (int64_t row = block.first; row < block.first + block.rows; ++row) {
      int64_t end = is_searched ? begin : start_of(row + 1);
      for (; is_searched && end < last && places[end * step] == row; ++end) {
        if (step == 2 && IsOutside(places[2 * end + 1], columns)) throw FallBackToNodes();
      }
      if (end < begin || end > last) throw FallBackToNodes();
      pooler.Add(end - begin, [&](int64_t* own_ids, float* own_weights) {
        ReadIds(values, begin, end - begin, own_ids);
        if (weights.defined())
          std::copy_n(Data<float>(block[weights]) + begin, end - begin, own_weights);
        return end - begin;
      });
      begin = end;
    }
    if (begin != last) throw FallBackToNodes();
  }

  void ReadIds(const Tensor& values, int64_t begin, int64_t count, int64_t* out) const {
    if (!map)
      return Indices("", values).Visit([&](const auto* all) {
        std::copy_n(all + begin, count, out);
      });
    constexpr int64_t kAtOnce = 64;
    alignas(std::string_view) std::byte stored[kAtOnce * sizeof(std::string_view)];
    for (int64_t i = 0; i < count; i += kAtOnce) {
      ReadAsStored(values, begin + i, std::min(kAtOnce, count - i), stored);
      map(stored, out + i, std::min(kAtOnce, count - i));
    }
  }
};

const CNode* AnyProducer(Value value) { return value.node->as<CNode>(); }

BagPooling PoolingOf(const RowBuilder& builder, const CNode& node, const BagParts& parts) {
  BagPooling how = PoolingOf(builder, parts.table, parts.quantized);
  const PrimitivePtr op = node.primitive;
  how.is_weighted = parts.weights.defined();
  how.divisor = parts.kind != BagBounds::kSegments ? DivisorOf(node.attrs)
                : op == kPrimSparseSegmentMean     ? Divisor::kCount
                : op == kPrimSparseSegmentSqrtN    ? Divisor::kSqrtCount
                                                   : Divisor::kOne;
  how.is_safe = op == kPrimSafeEmbeddingLookup;
  how.default_id = parts.default_id;
  return how;
}

void BuildSparseBags(RowBuilder& builder, const RowNode& traced) {
  BagParts parts(*traced.node, AnyProducer);
  const BagPooling how = PoolingOf(builder, *traced.node, parts);
  EntryMap map;
  if (traced.Find(parts.bounds) == nullptr) {
    parts.kind = BagBounds::kOffsets;
    parts.bounds = OffsetsOf(parts.bounds, parts.ids, AnyProducer);
  } else if (traced.Find(parts.ids) == nullptr) {
    const CNode& maker = *IdMapOf(parts.ids, AnyProducer).first;
    map = MakeEntryMap(maker, builder.memory());
    parts.ids = maker.inputs[0][0];
  }
  const SparseBags bags{parts.kind,
                        builder.Whole(parts.ids),
                        builder.Whole(parts.bounds),
                        builder.Whole(parts.weights),
                        builder.Whole(parts.dense_shape),
                        map};
  builder.program().counts.emplace_back(
      [=](const RowBlock& block) { return bags.CountRows(block, how); });
  builder.Defer([=, &builder](RowsRef out) {
    constexpr int64_t kUsualEntries = 16;
    builder.Emit(kUsualEntries * (8 + how.width / 8), [=](const RowBlock& block) {
      BagPooler pooler(how, block, block.Of<float>(out));
      bags.Pool(block, pooler);
      pooler.Flush();
    });
  });
}

void BuildMaskedBags(RowBuilder& builder, const RowNode& traced) {
  const BagParts parts(*traced.node, AnyProducer);
  const BagPooling how = PoolingOf(builder, *traced.node, parts);
  RowView& ids = builder.View(parts.ids);
  RowView& mask = builder.View(AnyProducer(parts.bounds)->inputs[0][0]);
  RowView& weights = how.is_weighted ? builder.View(parts.weights) : mask;
  builder.Defer([&, how](RowsRef out) {
    const std::array refs{builder.InOrder(ids), builder.InOrder(mask), builder.InOrder(weights)};
    builder.Emit(ids.size() * (30 + how.width / 8),
                 [how, out, refs, length = ids.size()](const RowBlock& block) {
                   if (how.default_id.value_or(-1) >= block[how.table].dim(0))
                     throw FallBackToNodes();
                   BagPooler pooler(how, block, block.Of<float>(out));
                   for (int64_t row = 0; row < block.rows; ++row) {
                     pooler.Add(length, [&](int64_t* own_ids, float* own_weights) {
                       int64_t count = 0;
                       for (int64_t k = 0; k < length; ++k) {
                         own_ids[count] = block.Of<const int64_t>(refs[0])[row][k];
                         own_weights[count] = block.Of<const float>(refs[2])[row][k];
                         count += block.Of<const float>(refs[1])[row][k] != 0 ? 1 : 0;
                       }
                       return count;
                     });
                   }
                   pooler.Flush();
                 });
  });
}

std::optional<RowLayout> FollowBags(const RowTrace& trace, const Shape& result) {
  return RowLayout::Leading(result, trace.traced().batch);
}

const RowRegistration kRowLookups[] = {
    {{kPrimGather, kPrimQuantizedRows}, {AdmitGather, FollowGather, BuildGather}},
    {{kPrimSafeEmbeddingLookup, kPrimSparseEmbeddingBag},
     {AdmitBags<true>, FollowBags, BuildMaskedBags}},
    {{kPrimSafeEmbeddingLookup, kPrimSparseEmbeddingBag, kPrimEmbeddingBag, kPrimSparseSegmentSum,
      kPrimSparseSegmentMean, kPrimSparseSegmentSqrtN, kPrimSegmentSum},
     {AdmitBags<false>, FollowBags, BuildSparseBags}},
};

}  // namespace
}  // namespace sporadic::cpu
