#include "rows/layers.h"

#include <sporadic/internal/strided.h>
#include <sporadic/ops.h>

#include <ranges>

#include "algorithms/dense_product.h"
#include "algorithms/elements.h"
#include "algorithms/strided.h"

// Products: with weights that all rows share, and between matrices of the same row.

namespace sporadic::cpu {

/// `relu(x * weights * scale + bias)`, of which later nodes may still set the last three.
struct DenseLayer {
  int64_t columns;
  std::vector<double> scale;  ///< Empty where the weights cannot be changed.
  std::vector<double> bias;
  bool has_bias = false;
  bool rectifies = false;
  std::vector<float> padded_bias = {};
};

namespace {

bool Flag(const CNode& node, const char* name) { return std::get<bool>(node.attrs.at(name)); }

void MultiplyInBlock(const ProductRoutines<float>& routines, const Product<float>& product,
                     const RowBlock& block) {
  constexpr int64_t kCyclesWorthSharing = 10000;
  constexpr int64_t kCyclesBetweenChecks = 1 << 23;
  if (CostOf(product) < (block.threads > 1 ? kCyclesWorthSharing : kCyclesBetweenChecks))
    return Multiply(routines, product);
  const ProductBlocks blocks(product, block.threads);
  block.context->ParallelFor(blocks.count(),
                             [&](int64_t i) { blocks.Run(*block.context, product, i); });
}

/// Some rows of a matrix of weights.
struct LayerWeights {
  MatrixView<float> Of(const Tensor& weights) const {
    return {Data<float>(weights), is_transposed ? 1 : weights.dim(1),
            is_transposed ? weights.dim(1) : 1};
  }

  void Pack(const DenseLayer& layer) {
    const MatrixView<float> given = Of(*source.constant);
    const auto depth = std::ssize(rows);
    if (depth == source.constant->size() / layer.columns &&
        std::ranges::all_of(layer.scale, [](double scale) { return scale == 1; })) {
      packed.emplace(given, depth, layer.columns);
      return;
    }
    changed.resize(depth * layer.columns);
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < layer.columns; ++j)
        changed[k * layer.columns + j] = static_cast<float>(*given.At(rows[k], j) * layer.scale[j]);
    }
    packed.emplace(MatrixView<float>{changed.data(), layer.columns, 1}, depth, layer.columns);
    if (layer.columns > 1) changed = {};
  }

  WholeRef source;
  bool is_transposed;
  std::vector<int64_t> rows;
  std::vector<float> changed = {};
  std::optional<PackedFactor<float>> packed = {};
};

/// Adds the product of each of the `lines` of `x` with those weights. If there are `terms`, they
/// stand for the bias. Only the step that `ends` the layer applies the ReLU.
void EmitLayer(RowBuilder& builder, RowView& x, int64_t lines, LayerWeights given,
               const std::shared_ptr<DenseLayer>& layer, std::optional<RowsRef> terms, RowsRef out,
               bool ends) {
  const auto weights = std::make_shared<LayerWeights>(std::move(given));
  if (weights->source.constant != nullptr) builder.Finally([=] { weights->Pack(*layer); });
  const RowsRef in = lines == 1 ? builder.InOrder(x) : builder.Adjacent(x);
  const int64_t depth = x.size() / lines;
  const int64_t columns = layer->columns;
  if (!builder.is_uniform()) builder.program().weight_bytes += depth * columns * 4 / lines;
  builder.Emit(lines * depth * InWholeStrips<float>(columns) / 32 / (columns == 1 ? 8 : 1),
               [=, routines = ChooseProducts<float>()](const RowBlock& block) {
                 Product<float> product{
                     {block.Of<const float>(in).data, lines == 1 ? in.step : depth, 1},
                     {},
                     block.Of<float>(out).data,
                     columns,
                     block.rows * lines,
                     columns,
                     depth};
                 if (weights->packed) weights->packed->Into(product);
                 if (!weights->packed) product.b = weights->Of(block[weights->source]);
                 product.bias = terms             ? block.Of<const float>(*terms).data
                                : layer->has_bias ? layer->padded_bias.data()
                                                  : nullptr;
                 product.rectifies = ends && layer->rectifies;
                 MultiplyInBlock(routines, product, block);
               });
}

void BuildLayer(RowBuilder& builder, const RowNode& traced) {
  const CNode& node = *traced.node;
  RowView& x = builder.View(node.inputs[0][0]);
  const WholeRef source = builder.Whole(node.inputs[1][0]);
  const int64_t depth = x.shape[-1];
  const int64_t columns = traced.layout.row()[-1];
  const int64_t lines = x.size() / depth;
  const bool may_change =
      source.constant != nullptr && InWholeStrips<float>(columns) * depth * 4 <= kMostPackedBytes;
  const auto layer = std::make_shared<DenseLayer>(DenseLayer{
      columns, std::vector<double>(may_change ? columns : 0, 1), std::vector<double>(columns)});
  builder.Finally([=] {
    layer->padded_bias.assign(layer->bias.begin(), layer->bias.end());
    layer->padded_bias.resize(InWholeStrips<float>(columns));
  });

  // What is the same for all rows, such as a user's features, is multiplied once.
  const auto is_uniform = [&](RowPlace place) { return builder.IsUniform(place); };
  const bool splits = may_change && lines == 1 && !builder.is_uniform() &&
                      std::ranges::any_of(x.places, is_uniform);
  std::array<LayerWeights, 2> weights;
  weights.fill({source, Flag(node, "transpose_b"), {}});
  std::array<RowView, 2> parts;
  for (int64_t k = 0; k < depth; ++k) {
    const size_t part = splits && is_uniform(x.places[k]) ? 1 : 0;
    weights[part].rows.push_back(k);
    parts[part].dtype = x.dtype;
    parts[part].places.push_back(x.places[k]);
  }
  std::optional<RowsRef> terms;
  if (splits) {
    builder.As(true, [&] {
      terms = builder.NewRows(DType::kFloat32, InWholeStrips<float>(columns));
      EmitLayer(builder, parts[1], 1, weights[1], layer, std::nullopt, *terms, false);
    });
  }
  builder.InOrder(splits ? parts[0] : x);  // Before the result takes up a slot.
  EmitLayer(builder, splits ? parts[0] : x, lines, weights[0], layer, terms, builder.Result(),
            true);
  builder.Open(layer);
}

std::optional<Shape> AdmitLayer(RowTrace& trace) {
  const Value weights = trace.input(1);
  const Shape& shape = weights.abstract().shape;
  if (weights.abstract().dtype != DType::kFloat32 || shape.rank() != 2 || !shape.is_known() ||
      Flag(trace.node(), "transpose_a") || weights.is(trace.input(0)) ||
      !trace.Rows(trace.input(0))) {
    return std::nullopt;
  }
  trace.Whole(weights);
  trace.traced().worth = ConstantOf(weights) != nullptr ? kWorthFusing : 1;
  return trace.InferredShape();
}

std::optional<RowLayout> FollowLayer(const RowTrace& trace, const Shape& result) {
  const RowLayout& x = *trace.layout(trace.input(0));
  return x.axis == result.rank() - 1 ? std::nullopt : x.MovedTo(result, x.axis);
}

/// A matrix within a row, wherever a view has left it.
struct RowMatrix {
  MatrixView<float> Of(const RowBlock& block, int64_t row) const {
    return {block.Of<const float>(start)[row], row_step, column_step};
  }

  RowsRef start;
  int64_t row_step;
  int64_t column_step;
};

/// The matrices of an operand, or nothing if the elements of one are not evenly apart.
std::optional<std::vector<RowMatrix>> MatricesIn(RowBuilder& builder, const RowView& view,
                                                 bool is_transposed) {
  const int64_t rows = view.shape[-2];
  const int64_t columns = view.shape[-1];
  std::vector<RowMatrix> matrices;
  for (auto first = view.places.begin(); first != view.places.end(); first += rows * columns) {
    const int32_t down = rows > 1 ? first[columns].offset - first->offset : 1;
    const int32_t across = columns > 1 ? first[1].offset - first->offset : 1;
    for (int64_t i = 0; i < rows * columns; ++i) {
      if (first[i].buffer != first->buffer ||
          first[i].offset != first->offset + i / columns * down + i % columns * across) {
        return std::nullopt;
      }
    }
    matrices.push_back(
        {builder.RefTo(*first), is_transposed ? across : down, is_transposed ? down : across});
  }
  return matrices;
}

/// One for each matrix of the result.
std::vector<RowMatrix> FactorsOf(RowBuilder& builder, Value operand, bool is_transposed,
                                 const Shape& batch) {
  RowView& view = builder.View(operand);
  if (builder.HasOpenParts(view)) builder.InOrder(view);
  builder.Settle(view);
  if (!MatricesIn(builder, view, is_transposed)) builder.InOrder(view);
  const auto own = MatricesIn(builder, view, is_transposed).value_or(std::vector<RowMatrix>());
  std::vector<RowMatrix> all(batch.size());
  const Shape own_batch(std::span(view.shape.begin(), view.shape.end() - 2));
  ReadStrided(BroadcastView(own_batch, batch), own.data(), 0, batch.size(), all.data());
  return all;
}

void BuildProducts(RowBuilder& builder, const RowNode& traced) {
  const CNode& node = *traced.node;
  const Shape shape = traced.layout.row();
  const Shape batch(std::span(shape.begin(), shape.end() - 2));
  const auto a = FactorsOf(builder, node.inputs[0][0], Flag(node, "transpose_a"), batch);
  const auto b = FactorsOf(builder, node.inputs[1][0], Flag(node, "transpose_b"), batch);
  const int64_t depth = builder.View(node.inputs[0][0]).shape[Flag(node, "transpose_a") ? -2 : -1];
  const Product<float> sizes{{}, {}, nullptr, shape[-1], shape[-2], shape[-1], depth};
  builder.Emit(
      std::ssize(a) * (CostOf(sizes) + 100),
      [=, out = builder.Result(), routines = ChooseProducts<float>()](const RowBlock& block) {
        Product<float> product = sizes;
        product.c = block.Of<float>(out).data;
        for (int64_t row = 0; row < block.rows; ++row) {
          for (size_t i = 0; i < a.size(); ++i, product.c += product.rows * product.columns) {
            product.a = a[i].Of(block, row);
            product.b = b[i].Of(block, row);
            MultiplyInBlock(routines, product, block);
          }
        }
      });
}

std::optional<Shape> AdmitProducts(RowTrace& trace) {
  trace.traced().worth = 1;
  const bool takes = trace.input(0).abstract().dtype == DType::kFloat32 &&
                     trace.RowsOrShared(trace.input(0)) && trace.RowsOrShared(trace.input(1));
  return takes ? trace.InferredShape() : std::nullopt;
}

std::optional<RowLayout> FollowProducts(const RowTrace& trace, const Shape& result) {
  const std::optional<RowLayout> found = FollowBroadcast(trace, result);
  return found && found->axis < result.rank() - 2 ? found : std::nullopt;
}

const RowRegistration kRowProducts[] = {
    {{kPrimMatMul}, {AdmitLayer, FollowLayer, BuildLayer}},
    {{kPrimMatMul}, {AdmitProducts, FollowProducts, BuildProducts}},
};

}  // namespace

bool TryJoinLayer(RowBuilder& builder, const RowNode& traced, Function function) {
  const std::vector<Argument>& inputs = traced.node->inputs;
  const size_t side = inputs.size() == 2 && ConstantOf(inputs[0][0]) != nullptr ? 1 : 0;
  const RowView& x = builder.View(inputs[side][0]);
  DenseLayer* const layer = x.layer.get();
  if (layer == nullptr || layer->rectifies || x.shape != traced.layout.row()) return false;
  if (function == Function::kReLU) {
    layer->rectifies = true;
    builder.Set(x);
    return true;
  }
  const Tensor* const operand = inputs.size() == 2 ? ConstantOf(inputs[1 - side][0]) : nullptr;
  if (operand == nullptr || (operand->size() != 1 && (operand->size() != layer->columns ||
                                                      operand->dim(-1) != layer->columns ||
                                                      x.shape[-1] != layer->columns))) {
    return false;
  }
  const std::span<const float> numbers = operand->values<float>();
  // Larger or smaller factors could take a weight out of range.
  const auto is_mild = [&](int64_t j) {
    const double scale = std::abs(layer->scale[j] * numbers[j % numbers.size()]);
    return scale > 0x1p-16 && scale < 0x1p16;
  };
  const bool scales = function == Function::kMul && !layer->scale.empty() &&
                      std::ranges::all_of(std::views::iota(int64_t{0}, layer->columns), is_mild);
  if (!scales && function != Function::kAdd && (function != Function::kSub || side == 1))
    return false;
  for (int64_t j = 0; j < layer->columns; ++j) {
    const double number = numbers[j % numbers.size()];
    layer->bias[j] = Apply(function, layer->bias[j], number);
    if (scales) layer->scale[j] *= number;
  }
  layer->has_bias |= !scales;
  builder.Set(x);
  return true;
}

}  // namespace sporadic::cpu
