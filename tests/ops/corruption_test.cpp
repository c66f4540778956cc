#include <algorithm>
#include <numeric>
#include <set>
#include <typeinfo>

#include "ops/fixture.h"
#include "support/recorded.h"

namespace sporadic::test {
namespace {

bool ContainsAny(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
}

bool RefusesNegatives(PrimitivePtr primitive, const InputDef& def) {
  if (primitive->name.starts_with("UnsortedSegment")) return false;  // It drops them.
  if (primitive == kPrimSafeEmbeddingLookup) return false;           // Likewise.
  return ContainsAny(def.name, {"indices", "indptr", "pointers", "splits", "ids", "partition",
                                "index_map", "array", "true_classes"});
}

std::set<int64_t> BadValues(const InputDef& def, const Tensor& tensor, int64_t i) {
  const bool is_wide = tensor.dtype() == DType::kInt64;
  const int64_t highest = is_wide ? INT64_MAX : INT32_MAX;
  std::set<int64_t> values{-highest - 1, -2, -1, 0, 1000};
  int64_t largest = 0;
  for (int64_t k = 0; k < tensor.size(); ++k) largest = std::max(largest, tensor.integer(k));
  if (largest < highest) values.insert({tensor.integer(i) + 1, largest + 1});
  if (tensor.integer(i) > 0) values.insert(tensor.integer(i) - 1);
  if (is_wide) values.insert(INT64_MAX);
  // As the size of an output these would be valid, and take gigabytes.
  const bool may_be_size = def.shape_like || ContainsAny(def.name, {"segment_ids", "partition"});
  if (!may_be_size) values.insert(is_wide ? (int64_t{1} << 32) + 1 : INT32_MAX);
  return values;
}

/// A recorded case as a graph of one node called "n", whose inputs declare only their dtypes.
class Recording {
 public:
  struct Input {
    const InputDef* def;
    std::string name;
    Tensor tensor;
  };

  Recording(PrimitivePtr primitive, const RecordedCall& call)
      : built_(primitive, call, [](size_t) { return Given::kInputOfAnyShape; }) {
    for (const auto& [name, tensor] : built_.feeds) {
      const auto def =
          std::ranges::find(primitive->inputs, name.substr(0, name.rfind('_')), &InputDef::name);
      inputs.push_back({&*def, name, std::get<Tensor>(tensor)});
    }
  }

  std::vector<Tensor> Run() const {
    TensorMap feeds;
    for (const Input& input : inputs) feeds.Add(input.name, input.tensor);
    std::vector<Tensor> outputs;
    for (const auto& [name, tensor] : session_.Run(feeds))
      outputs.push_back(std::get<Tensor>(tensor));
    return outputs;
  }

  /// "(accepted)", or the message of a refusal. Other errors, such as a broken kernel's, are
  /// marked.
  std::string Outcome() const {
    try {
      Run();
    } catch (const Error& error) {
      return (error.kind() == ErrorKind::kInternal ? "(unexpected) " : "") +
             std::string(error.what());
    }
    return "(accepted)";
  }

  std::vector<Input> inputs;

 private:
  CallGraph built_;
  Session session_{built_.graph, TestedOptions()};
};

void SetInteger(Tensor& tensor, int64_t i, int64_t value) {
  if (tensor.dtype() == DType::kInt64) {
    tensor.mutable_values<int64_t>()[i] = value;
  } else {
    tensor.mutable_values<int32_t>()[i] = static_cast<int32_t>(value);
  }
}

void CorruptEachInteger(PrimitivePtr primitive, Recording& recording) {
  constexpr int64_t kMostTried = 24;  // Of one input's elements.
  const std::string refusal = R"(node "n" ()" + primitive->name + "): ";
  for (auto& [def, name, tensor] : recording.inputs) {
    if (!dtypes::kIndex.contains(tensor.dtype())) continue;
    const Tensor valid = tensor;
    for (int64_t i = valid.size() - 1; i >= 0; i -= 1 + valid.size() / kMostTried) {
      for (const int64_t value : BadValues(*def, valid, i)) {
        if (primitive == kPrimRange && value == INT32_MIN) continue;  // It too takes gigabytes.
        if (primitive == kPrimLoop && def->name == "count" && value > 20) continue;    // Ages.
        if (primitive == kPrimLoop && def->name == "carried" && value <= 0) continue;  // No end.
        SetInteger(tensor, i, value);
        const std::string outcome = recording.Outcome();
        const bool may_be_valid = value >= 0 || !RefusesNegatives(primitive, *def);
        ASSERT_TRUE(outcome.starts_with(refusal) || (may_be_valid && outcome == "(accepted)"))
            << name << "[" << i << "] = " << value << ": " << outcome;
      }
      tensor = valid;
    }
  }
}

class CorruptedCases : public ::testing::TestWithParam<PrimitivePtr> {};
INSTANTIATE_TEST_SUITE_P(Each, CorruptedCases, ::testing::ValuesIn(AllPrimitives()),
                         [](const auto& tried) { return tried.param->name; });

TEST_P(CorruptedCases, RunOrAreRefusedAndLeaveTheSessionUsable) {
  const std::vector<RecordedCall> calls = ValidCalls(GetParam(), "conformance/cases");
  for (size_t i = 0; i < calls.size(); i += 2) {
    SCOPED_TRACE(calls[i].name);
    Recording recording(GetParam(), calls[i]);
    const std::vector<Tensor> before = recording.Run();
    ASSERT_NO_FATAL_FAILURE(CorruptEachInteger(GetParam(), recording));
    const std::vector<Tensor> after = recording.Run();
    EXPECT_TRUE(GetParam()->stateful || std::ranges::equal(after, before, Identical));
  }
  EXPECT_FALSE(calls.empty());
}

/// A full matrix, but for the last entries of two rows, whose columns are one too far. That keeps
/// them in order. The parameter is the first of those rows; the other is in the last chunk.
class BadIndex : public OperatorTest, public ::testing::WithParamInterface<int64_t> {
 protected:
  static constexpr int64_t kRows = 350;
  static constexpr int64_t kColumns = 400;

  BadIndex() {
    for (int64_t n = 0; n < kRows * kColumns; ++n)
      good.entries.push_back({{n / kColumns, n % kColumns}, 1});
    bad = good;
    bad.entries[entry].at[1] = bad.entries.back().at[1] = kColumns;
  }

  Value Zeros(const Shape& shape, DType dtype = DType::kFloat32) {
    return Feed(Tensor::Zeros(dtype, shape));
  }

  /// Expects `name` followed by the position, the value and the range.
  void ExpectNamed(const std::string& name, const std::function<Parts<Value>()>& build) {
    EXPECT_THAT(RefusalOf(build), HasSubstr(name + "[" + position + "] = 400 is outside [0, 400)"));
  }

  Sparse good{{kRows, kColumns}};
  Sparse bad;
  int64_t entry = (GetParam() + 1) * kColumns - 1;
  std::string position = std::to_string(entry);
};
INSTANTIATE_TEST_SUITE_P(InRow, BadIndex, ::testing::Values(0, 260),
                         ::testing::PrintToStringParamName());

TEST_P(BadIndex, OfCoordinatesIsNamed) {
  position += ", 1";
  const CooTensor bad_tensor = AsCoo(bad);
  const CooTensor good_tensor = AsCoo(good);
  const auto x = [&] { return Feed(bad_tensor); };
  const auto other = [&] { return Feed(good_tensor); };
  const auto ids = [&] {
    return CooValue{Feed(bad_tensor.indices), Zeros({bad.size()}, DType::kInt64),
                    Constant(bad.shape)};
  };
  const Shape shape(bad.shape);
  ExpectNamed("indices", [&] { return ops::SparseReorder(x()); });
  ExpectNamed("indices", [&] { return ops::SparseReshape(x(), Constant(Ints{-1})); });
  ExpectNamed("sp_input_indices[1]", [&] { return ops::SparseConcat({other(), x()}, 1); });
  ExpectNamed("indices", [&] { return ops::SparseSplit(x(), Constant(Ints{0}), 3)[1]; });
  ExpectNamed("indices", [&] { return ops::SparseSlice(x(), Constant({5, 5}), Constant({0, 1})); });
  ExpectNamed("indices", [&] { return ops::SparseFillEmptyRows(x(), Zeros({})).filled; });
  ExpectNamed("indices", [&] { return ops::SparseToDense(x()); });
  ExpectNamed("indices", [&] { return ops::SparseToDenseV2(x(), Zeros({}), true); });
  ExpectNamed("indices", [&] { return ops::SparseToDenseV2(x(), Zeros({}), false); });
  ExpectNamed("x1_indices", [&] { return ops::SparseSparseMinimum(x(), other()); });
  ExpectNamed("x2_indices", [&] { return ops::SparseSparseMaximum(other(), x()); });
  ExpectNamed("x2_indices", [&] { return ops::SparseAdd(other(), x(), Zeros({})); });
  ExpectNamed("x1_indices", [&] { return ops::SparseDenseCwiseAdd(x(), Zeros({})); });
  ExpectNamed("x1_indices", [&] { return ops::SparseDenseCwiseMul(x(), Zeros(shape)); });
  ExpectNamed("x1_indices", [&] { return ops::SparseDenseCwiseDiv(x(), Feed(AsScalar(2))); });
  ExpectNamed("x1_indices", [&] { return ops::SparseTensorDenseAdd(x(), Zeros(shape)); });
  ExpectNamed("indices", [&] { return ops::SparseSoftmax(x()); });
  for (const int64_t width : {0, 1, 9}) {
    ExpectNamed("indices",
                [&] { return ops::SparseTensorDenseMatmul(x(), Zeros({kColumns, width})); });
    ExpectNamed("indices", [&] {
      return ops::SparseTensorDenseMatmul(x(), Zeros({kRows, width}), {.sparse = true});
    });
    ExpectNamed("indices", [&] {
      return ops::SparseAddmm(x(), Zeros({kColumns, width}), Zeros({kRows, width}), Zeros({}),
                              Zeros({}));
    });
  }
  ExpectNamed("indices", [&] { return ops::SparseCountSparseOutput(ids(), Zeros({0})); });
  ExpectNamed("indices[0]", [&] { return ops::SparseCrossHashed({ids()}); });
  ExpectNamed("x2_indices", [&] {
    return ops::DenseToSparseSetOperation(Zeros({kRows, 1}, DType::kInt64), ids(),
                                          ops::SetOperation::kUnion, false);
  });
  ExpectNamed("x_indices", [&] { return ops::SparseTensorToCSRSparseMatrix(x()); });
  ExpectNamed("indices",
              [&] { return ops::DenseToCSRSparseMatrix(Zeros(shape), Feed(bad_tensor.indices)); });
}

TEST_P(BadIndex, OfColumnsIsNamed) {
  const CsrTensor bad_tensor = AsCsr(bad);
  const CsrTensor good_tensor = AsCsr(good);
  const auto x = [&] { return Feed(bad_tensor); };
  const auto other = [&] { return Feed(good_tensor); };
  const auto square = [&] {
    Sparse padded = bad;
    padded.shape[0] = kColumns;
    return Feed(AsCsr(padded));
  };
  const Shape shape(bad.shape);
  ExpectNamed("indices", [&] { return ops::CSRReduceSum(x()); });
  ExpectNamed("indices", [&] { return ops::CSRMul(x(), Zeros(shape)).values; });
  ExpectNamed("indices", [&] { return ops::CSRDiv(x(), Zeros({})).values; });
  ExpectNamed("indices", [&] { return ops::CSRGather(x(), Zeros(shape)); });
  ExpectNamed("a_indices", [&] { return ops::SparseMatrixMul(x(), Zeros({})); });
  ExpectNamed("x2_col_indices",
              [&] { return ops::SparseMatrixAdd(other(), x(), Zeros({}), Zeros({})); });
  ExpectNamed("x_col_indices", [&] { return ops::CSRSparseMatrixToSparseTensor(x()); });
  ExpectNamed("x_col_indices", [&] { return ops::CSRSparseMatrixToDense(x()); });
  ExpectNamed("x_col_indices", [&] { return ops::SparseMatrixNNZ(x()); });
  ExpectNamed("x_col_indices", [&] { return ops::SparseMatrixSoftmax(x()); });
  ExpectNamed("x_col_indices", [&] { return ops::SparseMatrixTranspose(x()); });
  ExpectNamed("x_col_indices", [&] { return ops::SparseMatrixOrderingAMD(square()); });
  for (const int64_t width : {0, 1, 9}) {
    ExpectNamed("x1_col_indices",
                [&] { return ops::SparseMatrixMatMul(x(), Zeros({kColumns, width})); });
    ExpectNamed("x1_col_indices", [&] {
      return ops::SparseMatrixMatMul(x(), Zeros({kRows, width}), {.x1 = ops::MatrixForm::kAdjoint});
    });
  }
  const auto empty = [&](const Ints& dims) { return Feed(AsCsr({dims})); };
  ExpectNamed("x1_col_indices",
              [&] { return ops::SparseMatrixSparseMatMul(x(), empty({kColumns, 2})); });
  ExpectNamed("x2_col_indices",
              [&] { return ops::SparseMatrixSparseMatMul(empty({2, kRows}), x()); });
}

TEST_P(BadIndex, InAVectorIsNamed) {
  Ints sorted(bad.size(), kColumns);
  std::fill_n(sorted.begin(), entry, kColumns - 1);
  const Tensor rows = Tensor::Of(sorted);
  const auto size = [&] { return Constant(Tensor::Scalar(kColumns)); };
  ExpectNamed("row_indices", [&] { return ops::COO2CSR(Feed(rows), size()); });
  ExpectNamed("reverse_index_map",
              [&] { return ops::SparseFillEmptyRowsGrad(Feed(rows), Zeros({kColumns})).values; });
  ExpectNamed("row_partition_tensors[1]", [&] {
    return ops::RaggedTensorToTensor(Zeros({bad.size()}),
                                     {{"FIRST_DIM_SIZE", size()}, {"VALUE_ROWIDS", Feed(rows)}},
                                     Constant({1, 1}), Zeros({}));
  });
}

TEST_P(BadIndex, ThatBreaksARequiredOrderIsNamed) {
  const CooTensor canonical = AsCoo(good);
  good.entries[entry].at = good.entries[entry - 1].at;
  const CooTensor repeated = AsCoo(good);
  Ints rising(good.size());
  std::iota(rising.begin(), rising.end(), 0);
  rising[entry] -= 2;
  const Tensor pointers = Tensor::Of(rising);
  const auto expect = [&](const std::string& name, const std::function<Parts<Value>()>& build) {
    EXPECT_THAT(RefusalOf(build), HasSubstr(name + "[" + position));
  };
  const auto x = [&] { return Feed(repeated); };
  const auto other = [&] { return Feed(canonical); };
  const auto size = [&](int64_t value) { return Constant(Tensor::Scalar(value)); };
  expect("indices", [&] { return ops::SparseToDenseV2(x(), Zeros({})); });
  expect("x1_indices", [&] { return ops::SparseAdd(x(), other(), Zeros({})); });
  expect("x2_indices", [&] { return ops::SparseSparseMinimum(other(), x()); });
  expect("sum_indices", [&] {
    return ops::SparseAddGrad(Zeros({good.size()}), other().indices, other().indices, x().indices)
        .x1;
  });
  expect("indptr", [&] { return ops::CSR2COO(Feed(pointers), size(rising.back())); });
  expect("row_indices", [&] { return ops::COO2CSR(Feed(pointers), size(good.size())); });
  expect("rt_nested_splits[0]",
         [&] { return ops::RaggedTensorToSparse({{Feed(pointers)}, Zeros({rising.back()})}); });
}

using CallsThatCrashPeers = OperatorTest;

TEST_F(CallsThatCrashPeers, AreRefusedByTheNameOfTheInput) {
  const Tensor values = Tensor::Of<float>({1, 2});
  const Tensor shape = MakeIndices({4, 4}, DType::kInt64);
  const Tensor without_columns = Tensor::Zeros(DType::kInt64, {2, 0});
  const CooTensor valid{Tensor::Zeros(DType::kInt64, {2, 2}), values, shape};
  for (int way_of_feeding = 0; way_of_feeding < 20; ++way_of_feeding) {
    EXPECT_THAT(RefusalOf([&] {
                  const CooValue x{Feed(without_columns), Feed(values), Feed(shape)};
                  return ops::SparseFillEmptyRows(x, Feed(Tensor::Scalar(0.0F))).filled;
                }),
                HasSubstr("indices"));
    EXPECT_THAT(RefusalOf([&] {
                  return ops::SparseSplit(Feed(valid), Feed(Tensor::Of<int64_t>({0, 1})), 2)[0];
                }),
                HasSubstr("split_dim"));
  }
}

}  // namespace
}  // namespace sporadic::test
