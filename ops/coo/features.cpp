#include "coo/operand.h"
#include "gradient/entries.h"

// The COO operators that make features: counts and crosses.

namespace sporadic {
namespace {

constexpr TypeRule kWeights{dtypes::kIndex | kFloat32Or64, "T"};
constexpr TypeRule kFeature{DType::kInt64 | DType::kString};

void InferCount(InferContext& context) {
  const CooDims x = InferCoo(context);
  const bool has_weights = context.has_input(3);
  if (const int64_t weights = has_weights ? context.input(3).dim(0) : 0; weights != 0) {
    MergeDims(weights, "the length of weights, unless it is 0,", x.entries, "that of values");
  }
  for (const char* name : {"minlength", "maxlength"}) {
    const int64_t length = context.attr<int64_t>(name);
    if (length < -1) Fail("{} = {} is below -1", name, length);
  }
  const int64_t width = context.attr<int64_t>("maxlength");  // Without one, -1 says "unknown".
  Shape shape = Shape::Unknown();
  if (x.rank == 1) shape = {width};
  if (x.rank > 1) shape = {x.shape.has_rank() ? x.shape[0] : kUnknown, width};
  const int64_t bins = x.entries == 0 ? 0 : kUnknown;
  context.AddOutput(0, Shape{bins, shape.rank()});
  context.AddOutput(1, Abstract{has_weights ? context.input(3).dtype : DType::kInt64, {bins}});
  context.AddOutput(2, DimsVector(shape));
}

void CountGradient(GradientContext& context) {
  const auto [indices, values, shape, weights] = context.inputs<4>();
  if (context.attr<bool>("binary_output")) return context.Add(weights, ZerosLike(weights));
  // At rank 1 a bin has no row, and all count as row 0.
  const Value has_rows = ops::Sign(DimOf(indices, 1) - 1);
  const Places counted{Coordinate(indices, 0) * has_rows, AsInt64(values)};
  const Places bins{Coordinate(context.output(), 0) * has_rows, Coordinate(context.output(), -1)};
  context.Add(weights, WeightsTerm(ValuesAt(counted, bins, context.grad(1)), weights));
}

void InferCross(InferContext& context) {
  const bool is_hashed = context.attr<bool>("hashed_output");
  const DType dtype = is_hashed ? DType::kInt64 : DType::kString;
  if (const auto& out_type = context.attr<std::string>("out_type"); out_type != ToString(dtype)) {
    Fail("out_type is {}; expected \"{}\", as hashed_output is {}", Excerpt(out_type), dtype,
         is_hashed);
  }
  if (const int64_t buckets = context.attr<int64_t>("num_buckets"); buckets < 0) {
    Fail("num_buckets = {} is negative", buckets);
  }

  ExpectEqualLengths(context, 0, 3);
  const std::vector<Operand>& shapes = context.list(2);
  const std::vector<Operand>& dense_inputs = context.list(3);
  int64_t batch = shapes.empty() && dense_inputs.empty() ? 0 : kUnknown;
  const auto merge_batch = [&](int64_t size, const Operand& source) {
    batch = MergeDims(size, "the batch size of " + source.name, batch, "that of those before");
  };
  for (size_t k = 0; k < shapes.size(); ++k) {
    merge_batch(InferCooMatrix(context.list(0)[k], context.list(1)[k], shapes[k]).shape[0],
                shapes[k]);
  }
  for (const Operand& dense : dense_inputs) merge_batch(dense.dim(0), dense);

  int64_t width = kUnknown;
  if (shapes.empty()) {
    // Starting from 0 where any factor is, so that the other factors cannot overflow.
    const auto is_empty = [](const Operand& dense) { return ElementCount(dense.shape) == 0; };
    width = batch == 0 || std::ranges::any_of(dense_inputs, is_empty) ? 0 : 1;
    const auto is_known = [](const Operand& dense) { return dense.shape.is_known(); };
    if (width != 0 && !std::ranges::all_of(dense_inputs, is_known)) width = kUnknown;
    for (const Operand& dense : dense_inputs) {
      width = MultiplyDims(width, dense.dim(1), "the number of crosses in a row");
    }
  }
  const int64_t entries = MultiplyDims(batch, width, "the number of crosses");
  context.AddOutput(0, Shape{entries, 2});
  context.AddOutput(1, Abstract{dtype, {entries}});
  context.AddOutput(2, DimsVector({batch, width}));
}

CooValue Cross(const std::vector<CooValue>& sparse, const std::vector<Value>& dense, Attrs attrs,
               NodeOptions options) {
  return AsCoo(AddNode(kPrimSparseCross, Join(CooLists(sparse), {Argument(dense)}),
                       std::move(options), std::move(attrs)));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimSparseCountSparseOutput,
    Primitive{
        .name = "SparseCountSparseOutput",
        .summary = "How often each value occurs in each row of a COO tensor.",
        .details = "An entry falls in the bin (first coordinate, value), or at rank 1 in the "
                   "bin (value). The result is canonical and has each bin that was hit: 1 if "
                   "`binary_output`, else the sum of the weights, or the count if `weights` "
                   "is empty or left out. It has the dtype of `weights`, or else int64. Values "
                   "are not negative. With `maxlength` of 0 or more, that is the last dim, and "
                   "values from it on are ignored. Otherwise the last dim is the largest value "
                   "plus 1, and at least 1 and `minlength`.",
        .differences = "`dense_shape[0]` may be 0, which MindSpore and TensorFlow refuse.",
        .inputs = Join(CooInputs("indices", "values", "dense_shape", kIndexType),
                       {Optional({"weights", kWeights, Rank(1)})}),
        .outputs = CooOutputs("output", kWeights),
        .attrs = {Flag("binary_output"), IntAttr("minlength", -1), IntAttr("maxlength", -1)},
        .infer = InferCount,
        .gradient = CountGradient});

GVAR_DEF(
    PrimitivePtr, kPrimSparseCross,
    Primitive{
        .name = "SparseCross",
        .summary = "Every choice of one feature from each column, in each row of a batch.",
        .details =
            "The columns are the COO matrices, whose rows must never decrease, and then the dense "
            "ones. The last varies fastest, and a row in which a column has no feature gives "
            "nothing. With `hashed_output`, `out_type` is \"int64\" and a cross is TensorFlow's "
            "fingerprint of its features, bit for bit, from `hash_key` and modulo `num_buckets` "
            "(2^63 - 1 if that is 0). Otherwise `out_type` is \"string\" and the features are "
            "joined by `_X_`.",
        .differences = "TensorFlow loses entries whose rows are out of order, and ignores "
                       "`hashed_output` in favour of `out_type`. MindSpore has only hashed int64 "
                       "features, and an `internal_type`.",
        .inputs = ListsOf(Join(CooParts("sparse_inputs",
                                        {Optional({"indices", kInt64Type, Rank(2)}),
                                         Optional({"values", kFeature, Rank(1)}),
                                         Optional(ShapeInput("shapes", kInt64Type))}),
                               {Optional({"dense_inputs", kFeature, Rank(2)})})),
        .outputs = CooOutputs("output", kFeature),
        .attrs = {{"hashed_output", AttrType::kBool},
                  {"hash_key", AttrType::kInt},
                  {"out_type", AttrType::kString},
                  IntAttr("num_buckets", 0)},
        .infer = InferCross});

namespace ops {

CooValue SparseCountSparseOutput(const CooValue& x, ValueLike weights, Counting counting,
                                 NodeOptions options) {
  return AsCoo(AddNode(kPrimSparseCountSparseOutput, {x.indices, x.values, x.dense_shape, weights},
                       std::move(options),
                       {{"binary_output", counting.binary_output},
                        {"minlength", counting.minlength},
                        {"maxlength", counting.maxlength}}));
}

CooValue SparseCross(const std::vector<CooValue>& sparse, const std::vector<Value>& dense,
                     NodeOptions options) {
  return Cross(sparse, dense,
               {{"hashed_output", false}, {"hash_key", int64_t{0}}, {"out_type", "string"}},
               std::move(options));
}

CooValue SparseCrossHashed(const std::vector<CooValue>& sparse, const std::vector<Value>& dense,
                           CrossHash hash, NodeOptions options) {
  return Cross(sparse, dense,
               {{"hashed_output", true},
                {"hash_key", hash.hash_key},
                {"num_buckets", hash.num_buckets},
                {"out_type", "int64"}},
               std::move(options));
}

}  // namespace ops
}  // namespace sporadic
