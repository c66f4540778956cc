#include "csr/arithmetic_gradients.h"
#include "csr/operand.h"

// The operators on batches of CSR matrices that compute with their values.

namespace sporadic {
namespace {

constexpr TypeRule kFactor{kField | DType::kInt16 | dtypes::kIndex, "T"};
constexpr TypeRule kMatrixAddend{kField | DType::kInt32, "T"};
constexpr TypeRule kMatrixLogits{kFloat32Or64, "T"};

/// `x` as a product uses it, by the attributes transpose_NAME and adjoint_NAME.
BatchDims InForm(const InferContext& context, const BatchDims& x, const std::string& name) {
  const bool transpose = context.attr<bool>("transpose_" + name);
  const bool adjoint = context.attr<bool>("adjoint_" + name);
  if (transpose && adjoint) Fail("transpose_{0} and adjoint_{0} are both set", name);
  return transpose || adjoint ? x.Transposed() : x;
}

BatchDims ProductDims(const BatchDims& a, const BatchDims& b, int64_t batch) {
  const int64_t rank = MergeDims(a.rank, "the rank of x1", b.rank, "that of x2");
  MergeDims(a.columns, "the inner dim of x1", b.rows, "that of x2");
  return {rank, batch, a.rows, b.columns, a.entries == 0 || b.entries == 0 ? 0 : kUnknown};
}

int64_t MergeBatches(const BatchDims& a, const BatchDims& b) {
  MergeDims(a.rank, "the rank of x1", b.rank, "that of x2");
  return MergeDims(a.batch, "the batch size of x1", b.batch, "that of x2");
}

void InferMatrixAdd(InferContext& context) {
  const BatchDims a = InferBatch(context, 0);
  const BatchDims b = InferBatch(context, 5);
  ExpectOneElement(context.input(10));
  ExpectOneElement(context.input(11));
  AddBatch(context, {.rank = MergeDims(a.rank, "the rank of x1", b.rank, "that of x2"),
                     .batch = MergeBatches(a, b),
                     .rows = MergeDims(a.rows, "the rows of x1", b.rows, "those of x2"),
                     .columns = MergeDims(a.columns, "the columns of x1", b.columns, "those of x2"),
                     .entries = a.entries == 0 && b.entries == 0 ? 0 : kUnknown});
}

void InferMatMul(InferContext& context) {
  const BatchDims a = InForm(context, InferBatch(context), "x1");
  const BatchDims b =
      InForm(context, BatchDims::Of(context.input(5).shape, "x2_dense", kUnknown), "x2");
  const BatchDims product = ProductDims(a, b, MergeBatches(a, b));
  context.AddOutput(
      0, (context.attr<bool>("transpose_output") ? product.Transposed() : product).shape());
}

void InferSparseMatMul(InferContext& context) {
  const BatchDims a = InForm(context, InferBatch(context, 0), "a");
  const BatchDims b = InForm(context, InferBatch(context, 5), "b");
  const int64_t batch = a.batch == 1 ? b.batch : b.batch == 1 ? a.batch : MergeBatches(a, b);
  AddBatch(context, ProductDims(a, b, batch));
}

void AddForm(Attrs& attrs, const std::string& name, ops::MatrixForm form) {
  attrs["transpose_" + name] = form == ops::MatrixForm::kTransposed;
  attrs["adjoint_" + name] = form == ops::MatrixForm::kAdjoint;
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimSparseMatrixMul,
    Primitive{
        .name = "SparseMatrixMul",
        .summary = "The values of a batch of CSR matrices times the dense elements there.",
        .details = "`b_dense` is broadcast to the matrices. The positions do not change.",
        .differences = "MindSpore takes only one matrix times `[R, C]`, and TensorFlow only a "
                       "scalar or `[B, 1, 1]`.",
        .inputs = Join(
            BatchInputs({"a", {"a_shape", "a_batch_pointers", "a_indptr", "a_indices", "a_values"}},
                        kFactor, kFirstIndices),
            {{"b_dense", kFactor, {.max = 3}}}),
        .outputs = BatchOutputs(
            {"c", {"c_shape", "c_batch_pointers", "c_indptr", "c_indices", "c_values"}}, kFactor),
        .infer =
            [](InferContext& context) {
              const BatchDims a = InferBatch(context);
              ExpectBroadcastsTo(context.input(5), a.shape(), "a_shape");
              AddBatch(context, a);
            },
        .gradient = MatrixMulGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixAdd,
         Primitive{
             .name = "SparseMatrixAdd",
             .summary = "alpha * x1 + beta * x2, for batches of CSR matrices of one shape.",
             .details = "The result stores each position of either operand once, with columns "
                        "ascending, even where the sum or a scale is 0.",
             .differences = "Where only x2 has an entry, the result is `beta * x2` even if `alpha` "
                            "is infinite. MindSpore gives NaN there.",
             .inputs = Join(Join(BatchInputs(Prefixed("x1"), kMatrixAddend, kFirstIndices),
                                 BatchInputs(Prefixed("x2"), kMatrixAddend)),
                            {{"alpha", kMatrixAddend, {.max = 1}},
                             {"beta", kMatrixAddend, {.max = 1}}}),
             .outputs = BatchOutputs(Prefixed("y"), kMatrixAddend),
             .infer = InferMatrixAdd,
             .gradient = MatrixAddGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixSoftmax,
         Primitive{
             .name = "SparseMatrixSoftmax",
             .summary = "The softmax of each row's entries, in a batch of CSR matrices.",
             .details = "Absent entries take no part, and duplicates are separate members. A "
                        "row with NaN, with +inf or with nothing but -inf is all NaN.",
             .differences = "MindSpore has a `dtype` attribute, and on the CPU ignores batches "
                            "and overwrites its input.",
             .inputs = BatchInputs(Prefixed("x"), kMatrixLogits, kFirstIndices),
             .outputs = BatchOutputs(Prefixed("y"), kMatrixLogits),
             .infer = [](InferContext& context) { AddBatch(context, InferBatch(context)); },
             .gradient = MatrixSoftmaxGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixMatMul,
         Primitive{
             .name = "SparseMatrixMatMul",
             .summary = "A batch of CSR matrices times a batch of dense ones.",
             .details = "Ranks and batch sizes are equal. An operand may be transposed, or "
                        "conjugated and transposed (`adjoint_`), but not both; the result "
                        "may be transposed and conjugated.",
             .inputs = Join(BatchInputs(Prefixed("x1"), kFieldData),
                            {{"x2_dense", kFieldData, {.min = 2, .max = 3}}}),
             .outputs = {{"y_dense", kFieldData}},
             .attrs = {Flag("transpose_x1"), Flag("transpose_x2"), Flag("adjoint_x1"),
                       Flag("adjoint_x2"), Flag("transpose_output"), Flag("conjugate_output")},
             .infer = InferMatMul,
             .gradient = MatrixMatMulGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixSparseMatMul,
         Primitive{
             .name = "SparseMatrixSparseMatMul",
             .summary = "The product of two batches of CSR matrices, as CSR.",
             .details = "The result stores each position that has a term, even if its sum is "
                        "0, with columns ascending. A batch of 1 is paired with each matrix "
                        "of the other. The attributes are those of `SparseMatrixMatMul`, with "
                        "a for x1 and b for x2. A transposed operand takes scratch memory in "
                        "proportion to its columns.",
             .inputs = Join(BatchInputs(Prefixed("x1"), kFieldData, kFirstIndices),
                            BatchInputs(Prefixed("x2"), kFieldData)),
             .outputs = BatchOutputs(Prefixed("y"), kFieldData),
             .attrs = {Flag("transpose_a"), Flag("transpose_b"), Flag("adjoint_a"),
                       Flag("adjoint_b")},
             .infer = InferSparseMatMul,
             .gradient = MatrixSparseMatMulGradient});

namespace ops {

CsrValue SparseMatrixMul(const CsrValue& x, ValueLike dense, NodeOptions options) {
  return AsCsr(AddNode(kPrimSparseMatrixMul, Join(BatchArguments(x), {dense}), std::move(options)));
}

CsrValue SparseMatrixAdd(const CsrValue& x1, const CsrValue& x2, ValueLike alpha, ValueLike beta,
                         NodeOptions options) {
  return AsCsr(AddNode(kPrimSparseMatrixAdd,
                       Join(Join(BatchArguments(x1), BatchArguments(x2)), {alpha, beta}),
                       std::move(options)));
}

CsrValue SparseMatrixSoftmax(const CsrValue& x, NodeOptions options) {
  return AsCsr(AddNode(kPrimSparseMatrixSoftmax, BatchArguments(x), std::move(options)));
}

Value SparseMatrixMatMul(const CsrValue& x1, ValueLike x2, DenseProduct product,
                         NodeOptions options) {
  Attrs attrs{{"transpose_output", product.transpose_output},
              {"conjugate_output", product.conjugate_output}};
  AddForm(attrs, "x1", product.x1);
  AddForm(attrs, "x2", product.x2);
  return Call(kPrimSparseMatrixMatMul, Join(BatchArguments(x1), {x2}), std::move(options),
              std::move(attrs));
}

CsrValue SparseMatrixSparseMatMul(const CsrValue& x1, const CsrValue& x2, SparseProduct product,
                                  NodeOptions options) {
  Attrs attrs;
  AddForm(attrs, "a", product.x1);
  AddForm(attrs, "b", product.x2);
  return AsCsr(AddNode(kPrimSparseMatrixSparseMatMul, Join(BatchArguments(x1), BatchArguments(x2)),
                       std::move(options), std::move(attrs)));
}

}  // namespace ops
}  // namespace sporadic
