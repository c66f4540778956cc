#include <sporadic/composite.h>

#include "dense/operand.h"
#include "gradient/rule.h"

// Windows that slide over [batch, spatial..., channels]. One Gather lays out the channels under
// each tap of each window, and a product or a reduction does the rest.

namespace sporadic {
namespace {

using Dims = std::vector<int64_t>;

/// Far beyond any use, and small enough that sums and products of two fit int64.
constexpr int64_t kLargestWindowAttr = INT32_MAX;

/// The attributes that say how a window moves. An empty list stands for its default.
struct WindowMoves {
  explicit WindowMoves(const Attrs& attrs)
      : strides(std::get<Dims>(attrs.at("strides"))),
        dilations(std::get<Dims>(attrs.at("dilations"))),
        same(std::get<bool>(attrs.at("same"))),
        ceil_mode(attrs.contains("ceil_mode") && std::get<bool>(attrs.at("ceil_mode"))) {
    for (size_t i = 0; const int64_t amount : std::get<Dims>(attrs.at("padding")))
      (i++ % 2 == 0 ? before : after).push_back(amount);
  }

  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
  bool same;
  bool ceil_mode;
};

/// Checks the list `name`, and merges the number of spatial dims that it implies into `rank`.
int64_t CheckedListRank(const InferContext& context, const std::string& name, int64_t rank) {
  const auto& list = context.attr<Dims>(name);
  const bool is_padding = name == "padding";
  const int64_t least = is_padding ? 0 : 1;
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i] < least || list[i] > kLargestWindowAttr)
      Fail("{}[{}] = {} is outside [{}, {}]", name, i, list[i], least, kLargestWindowAttr);
  }
  if (list.empty()) return rank;
  const int64_t per_dim = is_padding ? 2 : 1;
  if (rank == kUnknown) rank = std::max<int64_t>(std::ssize(list) / per_dim, 1);
  if (std::ssize(list) != rank * per_dim) {
    Fail("{} has {} elements; expected {} for each of the {} spatial dims", name, list.size(),
         per_dim, rank);
  }
  return rank;
}

/// `WindowCounts`, for one dim whose sizes are known.
int64_t WindowCount(const WindowMoves& moves, int64_t d, int64_t size, int64_t window) {
  const auto of = [d](const Dims& list, int64_t otherwise) {
    return list.empty() ? otherwise : list[d];
  };
  const int64_t stride = of(moves.strides, 1);
  const int64_t starts = AddDims(size, of(moves.before, 0) + stride - 1, "a padded dim") / stride;
  if (moves.same) return starts;
  const int64_t reach = MultiplyDims(window - 1, of(moves.dilations, 1), "the dilated window");
  const int64_t slack =
      of(moves.before, 0) + of(moves.after, 0) + (moves.ceil_mode ? 2 : 1) * (stride - 1);
  const int64_t count = std::max<int64_t>(AddDims(size, slack, "a padded dim") - reach, 0) / stride;
  return moves.ceil_mode ? std::min(count, starts) : count;
}

/// Gives the output, for a `window` of the spatial dims alone.
void InferWindows(InferContext& context, const Shape& window, std::string_view window_is,
                  int64_t channels) {
  const Operand& x = context.input(0);
  int64_t rank = MergeDims(x.shape.has_rank() ? x.shape.rank() - 2 : kUnknown,
                           "the number of spatial dims of x", window.rank(),
                           fmt::format("that of {}", window_is));
  for (const char* name : {"strides", "dilations", "padding"})
    rank = CheckedListRank(context, name, rank);
  const WindowMoves moves(context.attrs());
  if (moves.same && (!moves.before.empty() || moves.ceil_mode))
    Fail("same chooses the padding, so it goes with neither padding nor ceil_mode");
  if (rank == kUnknown) return context.AddOutput(0, Shape::Unknown());
  Shape shape{x.dim(0)};
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t taps = window.has_rank() ? window[d] : kUnknown;
    if (taps == 0) Fail("dim {} of {} is 0", d, window_is);
    const bool is_known = x.dim(1 + d) != kUnknown && (moves.same || taps != kUnknown);
    shape.push_back(is_known ? WindowCount(moves, d, x.dim(1 + d), taps) : kUnknown);
  }
  shape.push_back(channels);
  context.AddOutput(0, shape);
}

/// The dims of `x`, less the `first` and the `last` so many. A constant, if they are known.
Value InnerDims(Value x, int64_t first, int64_t last) {
  const Shape& shape = x.abstract().shape;
  if (shape.has_rank()) {
    const Dims dims(shape.begin() + first, shape.end() - last);
    if (std::ranges::count(dims, kUnknown) == 0) return x.graph().Constant("", Tensor::Of(dims));
  }
  return Between(ShapeOf(x), Int64(x, first), Int64(x, -last));
}

/// How far apart neighbours are along each of `dims`, in row-major order.
Value StepsOf(Value dims) { return ops::CumProd(dims, {.exclusive = true, .reverse = true}); }

/// A row of coordinates for each position within `dims`.
Value AllCoordinates(Value dims) {
  return ops::ExpandDims(ops::Range(0, ops::ReduceProd(dims), 1), 1) / StepsOf(dims) % dims;
}

/// All is computed on vectors with an element for each spatial dim, so no rank need be known.
class Windows {
 public:
  Windows(Value x, Value window, const Attrs& attrs)
      : x_(x), moves_(attrs), sizes_(InnerDims(x, 1, 1)) {
    window = ShapedLike(window, sizes_);
    const Value strides = PerDim(moves_.strides, 1);
    const Value dilations = PerDim(moves_.dilations, 1);
    const Value reach = (window - 1) * dilations;
    counts_ = WindowCounts(strides, reach);
    const Value before = moves_.same ? ops::ReLU((counts_ - 1) * strides + reach + 1 - sizes_) / 2
                                     : PerDim(moves_.before, 0);
    const Value taps = ops::ExpandDims(AllCoordinates(counts_) * strides - before, 1) +
                       AllCoordinates(window) * dilations;
    is_inside_ = ops::ReduceAll(taps >= 0 && taps < sizes_, ops::Along(-1));
    positions_ = ops::ReduceSum(taps * StepsOf(sizes_), ops::Along(-1));
  }

  /// [batch, windows, taps, channels], with `filler` for the padding.
  Value Patches(double filler) const {
    const Value batch = DimOf(x_, 0);
    const Value channels = DimOf(x_, -1);
    const Value area = ops::ReduceProd(sizes_);
    const Value rows = ops::Reshape(x_, {batch * area, channels});
    const Value sources = ops::Reshape(ops::Range(0, batch, 1) * area, {-1, 1, 1}) + positions_;
    if (!moves_.same && !moves_.ceil_mode && moves_.before.empty())
      return ops::Gather(rows, sources);
    return ops::Gather(ops::Concat({rows, ops::BroadcastTo(Number(x_, filler), {1, channels})}),
                       ops::Select(is_inside_, sources, batch * area));
  }

  /// [windows, 1]: the taps of each that are not padding.
  Value RealTaps() const { return ops::ReduceSum(AsInt64(is_inside_), ops::Along(-1, true)); }

  /// Gives the `channels` of each window the shape of the result.
  Value Arranged(Value y, Value channels) const {
    return ops::Reshape(y, ops::Concat({VectorOf({DimOf(x_, 0)}), counts_, VectorOf({channels})}));
  }

 private:
  Value PerDim(const Dims& list, int64_t otherwise) const {
    return list.empty() ? Int64(x_, otherwise) : ops::Reshape(list, ShapeOf(sizes_));
  }

  Value WindowCounts(Value strides, Value reach) const {
    const Value before = PerDim(moves_.before, 0);
    const Value starts = (sizes_ + before + strides - 1) / strides;  // Those before the end of x.
    if (moves_.same) return starts;
    const Value slack =
        before + PerDim(moves_.after, 0) + (moves_.ceil_mode ? 2 : 1) * (strides - 1);
    const Value counts = ops::ReLU(sizes_ + slack - reach) / strides;
    return moves_.ceil_mode ? ops::Minimum(counts, starts) : counts;
  }

  Value x_;
  WindowMoves moves_;
  Value sizes_;
  Value counts_;
  Value is_inside_;  // [windows, taps]
  Value positions_;  // The same shape: the row-major position of each tap that is inside.
};

void InferConvolution(InferContext& context) {
  const auto [x, filter] = context.inputs<2>();
  const int64_t groups = context.attr<int64_t>("groups");
  if (groups < 1 || groups > kLargestWindowAttr)
    Fail("groups = {} is outside [1, {}]", groups, kLargestWindowAttr);
  const int64_t rank = filter.shape.rank();
  const int64_t outputs = filter.dim(rank - 1);
  MergeDims(x.dim(x.shape.rank() - 1), "the channels of x",
            MultiplyDims(filter.dim(rank - 2), groups, "the channels of all groups"),
            "those of filter times groups");
  if (outputs != kUnknown && outputs % groups != 0)
    Fail("filter has {} outputs, which groups = {} does not divide", outputs, groups);
  InferWindows(context, filter.shape.has_rank() ? DimsOf(filter.shape, 0, rank - 2) : filter.shape,
               "filter", outputs);
}

void ExpandConvolution(ExpandContext& context) {
  const Value filter = Unnarrowed(context.input(1));
  const int64_t groups = context.attr<int64_t>("groups");
  const Value depth = DimOf(filter, -2);
  const Value outputs = DimOf(filter, -1);
  const Value window = InnerDims(filter, 0, 2);
  const Value x = Unnarrowed(context.input(0));
  const Windows windows(x, ops::Assert(window > 0, window, "a spatial dim of filter is 0"),
                        context.attrs());
  const Value patches =
      ops::Assert(DimOf(x, -1) == depth * groups && outputs % groups == 0, windows.Patches(0),
                  "the channels of x and filter do not fit groups");
  const Value rows = DimOf(patches, 0) * DimOf(patches, 1);
  const Value taps = ops::ReduceProd(window);
  const Value each = outputs / groups;
  Value y;
  if (groups == 1) {
    y = ops::MatMul(ops::Reshape(patches, {rows, taps * depth}),
                    ops::Reshape(filter, {taps * depth, outputs}));
  } else if (depth.abstract().value.defined() && depth.abstract().value.integer(0) == 1) {
    // Depthwise: a matrix product for each channel would be nearly all overhead.
    y = ops::ReduceSum(
        ops::Reshape(patches, {rows, taps, groups, 1}) * ops::Reshape(filter, {taps, groups, each}),
        ops::Along(1));
  } else {
    const Value left =
        ops::Transpose(ops::Reshape(patches, {rows, taps, groups, depth}), {2, 0, 1, 3});
    const Value right =
        ops::Transpose(ops::Reshape(filter, {taps * depth, groups, each}), {1, 0, 2});
    y = ops::Transpose(ops::MatMul(ops::Reshape(left, {groups, rows, taps * depth}), right),
                       {1, 0, 2});
  }
  context.AddOutput(0, Converted(windows.Arranged(y, outputs), context.input(0).abstract().dtype));
}

void InferPool(InferContext& context) {
  const Operand& x = context.input(0);
  const auto& reduce = context.attr<std::string>("reduce");
  if (reduce != "max" && reduce != "mean")
    Fail(R"(reduce = {}; expected "max" or "mean")", Quote(reduce));
  if (reduce == "mean" && !dtypes::kFloat.contains(x.dtype))
    Fail(R"(reduce = "mean" needs floats, but x is {})", x.dtype);
  if (CheckedListRank(context, "window", kUnknown) == kUnknown) Fail("window is empty");
  const Shape window(context.attr<Dims>("window"));
  Within("window", [&] { return window.size(); });  // The expansion's count of taps would wrap.
  InferWindows(context, window, "window", x.dim(x.shape.rank() - 1));
}

void ExpandPool(ExpandContext& context) {
  const Value given = context.input(0);
  const bool is_mean = context.attr<std::string>("reduce") == "mean";
  const Value x = is_mean ? Unnarrowed(given) : given;
  const Windows windows(x, context.graph().Constant("", Tensor::Of(context.attr<Dims>("window"))),
                        context.attrs());
  const Value y = is_mean ? ops::DivNoNan(ops::ReduceSum(windows.Patches(0), ops::Along(2)),
                                          ops::Cast(windows.RealTaps(), x.abstract().dtype))
                          : ops::ReduceMax(windows.Patches(-HUGE_VAL), ops::Along(2));
  context.AddOutput(0, Converted(windows.Arranged(y, DimOf(x, -1)), given.abstract().dtype));
}

constexpr std::string_view kHowWindowsMove =
    "`strides` and `dilations` have an element for each spatial dim, or none for ones. `padding` "
    "has two, for before and after, or none. `same` instead pads so that each dim gives "
    "`ceil(size / stride)` windows; if that padding is odd, the extra element goes at the end. If "
    "the window does not fit in a dim, that dim of the result is 0. It holds a copy of x for each "
    "element of the window.";

std::vector<AttrDef> SlidingAttrDefs() {
  return {{"strides", AttrType::kInts, Dims()},
          {"dilations", AttrType::kInts, Dims()},
          {"padding", AttrType::kInts, Dims()},
          Flag("same")};
}

Attrs WithSliding(Attrs attrs, const ops::Sliding& sliding) {
  attrs.insert({{"strides", sliding.strides},
                {"dilations", sliding.dilations},
                {"padding", sliding.padding},
                {"same", sliding.same}});
  return attrs;
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimConvolution,
    Primitive{
        .name = "Convolution",
        .summary = "The product of filter with each window of x, padded with zeros.",
        .details = fmt::format(
            "`x` is `[batch, spatial..., channels]`, and `filter` is `[window..., channels / "
            "groups, outputs]` and is not mirrored. The channels and the outputs are each split "
            "into `groups` equal groups, and each group of outputs reads only its own channels. "
            "16-bit floats are computed in float32. {}",
            kHowWindowsMove),
        .differences = "The layout is TensorFlow's. PyTorch refuses a window that does not fit.",
        .inputs = {{"x", kFloatData, {.min = 3}}, {"filter", kFloatData, {.min = 3}}},
        .outputs = {{"y", kFloatData}},
        .attrs = Join(SlidingAttrDefs(), {IntAttr("groups", 1)}),
        .expand = ExpandConvolution,
        .infer = InferConvolution});

GVAR_DEF(
    PrimitivePtr, kPrimPool,
    Primitive{
        .name = "Pool",
        .summary = "The maximum or the mean of each window of x, for each channel.",
        .details = fmt::format(
            "`x` is `[batch, spatial..., channels]`. `reduce` is `max`, in which a NaN spreads, or "
            "for floats `mean`. Padding is ignored. A window with only padding gives -inf or the "
            "lowest integer for `max`, and 0 for `mean`. `ceil_mode` keeps a last window that "
            "overhangs the "
            "padding, and drops those that start beyond x. {}",
            kHowWindowsMove),
        .differences =
            "Ties share the gradient of a maximum; TensorFlow and PyTorch give it to the first.",
        .inputs = {{"x", kRealData, {.min = 3}}},
        .outputs = {{"y", kRealData}},
        .attrs = Join(Join({{"window", AttrType::kInts}}, SlidingAttrDefs()),
                      {{"reduce", AttrType::kString, "max"}, Flag("ceil_mode")}),
        .expand = ExpandPool,
        .infer = InferPool});

namespace ops {

Value Convolution(Value x, ValueLike filter, const Sliding& sliding, int64_t groups,
                  NodeOptions options) {
  return Call(kPrimConvolution, {x, filter}, std::move(options),
              WithSliding({{"groups", groups}}, sliding));
}

Value Pool(Value x, const WindowPooling& pooling, NodeOptions options) {
  return Call(kPrimPool, {x}, std::move(options),
              WithSliding({{"window", pooling.window},
                           {"reduce", pooling.reduce},
                           {"ceil_mode", pooling.ceil_mode}},
                          pooling.sliding));
}

}  // namespace ops
}  // namespace sporadic
