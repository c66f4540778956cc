#pragma once

#include <array>
#include <string_view>

// What NumPy, SciPy, PyTorch, PyTorch Geometric, DGL, TensorFlow and ONNX call our names.

namespace sporadic {

struct Synonyms {
  std::string_view ours;
  std::string_view theirs;  ///< In lower case and without underscores, with a space between.
};

inline constexpr auto kSynonyms = std::to_array<Synonyms>({
    // Operators
    {"Abs", "absolute"},
    {"Add", "plus biasadd"},
    {"ApplyAdagrad", "adagrad"},
    {"ApplyAdam", "adam"},
    {"ApplyGradientDescent", "sgd"},
    {"BroadcastTo", "broadcast expand"},
    {"Bucketize", "digitize"},
    {"CSRMV", "spmv"},
    {"Cast", "astype"},
    {"Concat", "cat concatenate"},
    {"Div", "divide truediv truedivide realdiv"},
    {"EdgesToCSR", "fromedgeindex toscipysparsematrix"},
    {"Equal", "eq"},
    {"ExpandDims", "unsqueeze"},
    {"FloorDiv", "floordivide"},
    {"FloorMod", "mod remainder"},
    {"Gather", "indexselect take embedding embeddinglookup"},
    {"Greater", "gt"},
    {"GreaterEqual", "ge greaterorequal"},
    {"If", "cond"},
    {"LayerNorm", "layernormalization"},
    {"Less", "lt"},
    {"LessEqual", "le lessorequal"},
    {"ListDiff", "setdiff1d"},
    {"LogicalAnd", "and"},
    {"LogicalNot", "not"},
    {"LogicalOr", "or"},
    {"Loop", "while whileloop scan"},
    {"MatMul", "mm bmm dot gemm batchmatmul"},
    {"Maximum", "max"},
    {"Minimum", "min"},
    {"Mul", "multiply times"},
    {"Neg", "negative negate"},
    {"NotEqual", "ne"},
    {"Pow", "power"},
    {"Range", "arange"},
    {"ReduceAll", "all"},
    {"ReduceAny", "any"},
    {"ReduceMax", "max amax"},
    {"ReduceMean", "mean average"},
    {"ReduceMin", "min amin"},
    {"ReduceProd", "prod"},
    {"ReduceSum", "sum"},
    {"Reshape", "view flatten"},
    {"SDDMM", "sampledaddmm gsddmm"},
    {"SafeEmbeddingLookup", "safeembeddinglookupsparse embeddinglookupsparse"},
    {"SegmentSoftmax", "scattersoftmax"},
    {"Select", "where"},
    {"Sigmoid", "expit logistic"},
    {"SigmoidCrossEntropyWithLogits", "binarycrossentropywithlogits bcewithlogitsloss"},
    {"SpMM", "sparsemm gspmm"},
    {"SparseMatrixSparseMatMul", "spgemm spspmm"},
    {"SparseSoftmaxCrossEntropyWithLogits", "crossentropy crossentropyloss"},
    {"SparseToDense", "todense"},
    {"Stack", "pack"},
    {"StandardNormal", "randn randomnormal randomstandardnormal"},
    {"StopGradient", "detach"},
    {"Sub", "subtract minus"},
    {"TensorShape", "shape"},
    {"Transpose", "permute"},
    {"UniformReal", "rand randomuniform"},
    {"UnsortedSegmentMax", "scattermax globalmaxpool"},
    {"UnsortedSegmentMean", "scattermean globalmeanpool"},
    {"UnsortedSegmentMin", "scattermin"},
    {"UnsortedSegmentProd", "scattermul"},
    {"UnsortedSegmentSum", "scatteradd scattersum indexadd globaladdpool"},
    // Dtypes
    {"bool", "boolean"},
    {"int16", "short i16"},
    {"int32", "int integer i32"},
    {"int64", "int integer long longlong i64"},
    {"uint8", "byte ubyte"},
    {"float16", "half f16 fp16"},
    {"bfloat16", "bf16"},
    {"float32", "float single f32 fp32"},
    {"float64", "double f64 fp64"},
    {"complex64", "complex cfloat"},
    {"complex128", "complex cdouble"},
    {"string", "str text bytes utf8"},
    // Inputs and attributes
    {"axes", "axis dim dims"},
    {"axis", "axes dim dims"},
    {"epsilon", "eps"},
    {"indices", "index idx"},
    {"indptr", "rowptr crowindices"},
    {"num_segments", "dimsize"},
    {"segment_ids", "index"},
    {"x", "input"},
    {"y", "other"},
    // Keys
    {"attrs", "attributes"},
    {"constants", "initializers weights"},
    {"data", "value values"},
    {"dtype", "type"},
    {"file", "path"},
    {"layout", "format"},
    {"op", "operator optype type"},
    {"shape", "dims size"},
    // Devices
    {"cpu", "host"},
    {"gpu", "cuda"},
    // These are a letter from one of ours, but mean something else.
    {"", "celu exp2 float8 gelu glu int4 log10 log2 prelu relu6 selu softmin sort uint4"},
});

}  // namespace sporadic
