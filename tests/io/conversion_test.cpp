#include <limits>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

std::string ConversionRefusal(const AnyTensor& tensor, const TensorSpec& spec) {
  return Refusal([&] { ConvertTensor(tensor, spec); });
}

TEST(Conversion, EachLayoutOfABatchConvertsToEachOther) {
  const Tensor values = Floats({1, 2, 3});
  const std::vector<AnyTensor> forms{
      Floats({0, 1, 0, 0, 0, 0, 0, 0, 2, 0, 0, 3}).Reshape({3, 2, 2}),
      MakeCoo({3, 2, 2}, {0, 0, 1, 2, 0, 0, 2, 1, 1}, values),
      CsrTensor{Int32s({0, 1, 1, 0, 0, 0, 0, 1, 2}), Int32s({1, 0, 1}), values, Int32s({3, 2, 2}),
                Int32s({0, 1, 1, 3})}};
  for (const AnyTensor& from : forms) {
    for (const AnyTensor& to : forms) {
      EXPECT_TRUE(Same(ConvertTensor(from, {static_cast<Layout>(to.index())}), to));
    }
  }
}

TEST(Conversion, CsrGetsTheDeclaredIndexDTypeAndItsBatchPointers) {
  const CsrTensor narrow{Int32s({0, 1}), Int32s({1}), Floats({5}), Int32s({1, 2})};
  EXPECT_TRUE(
      Same(ConvertTensor(narrow, {.layout = Layout::kCsr, .index_dtype = DType::kInt64}),
           CsrTensor{Int64s({0, 1}), Int64s({1}), Floats({5}), Int64s({1, 2}), Int64s({0, 1})}));
}

TEST(Conversion, TheEmptyStringIsAStringsZero) {
  const Tensor dense = Strings({"", "a", ""});
  const CooTensor coo = MakeCoo({3}, {1}, Strings({"a"}));
  EXPECT_TRUE(Same(ConvertTensor(dense, {Layout::kCoo, DType::kString}), coo));
  EXPECT_TRUE(Same(ConvertTensor(coo, {Layout::kDense, DType::kString}), dense));
}

TEST(Conversion, DuplicatesAreSummedBeforeRoundingAndAZeroSumStays) {
  const CooTensor coo = MakeCoo({2}, {1, 0, 1, 0}, Doubles({16777217, 1, -16777216, -1}));
  EXPECT_TRUE(Same(ConvertTensor(coo, {Layout::kCoo}), MakeCoo({2}, {0, 1}, Floats({0, 1}))));
}

TEST(Conversion, DuplicatesWithoutASumAreRefused) {
  const auto refusal = [](const Tensor& values) {
    return ConversionRefusal(MakeCoo({2}, {1, 1}, values), {Layout::kCoo, values.dtype()});
  };
  EXPECT_EQ(refusal(Int64s({INT64_MAX, 1})), "the entries at [1]: their sum does not fit int64");
  EXPECT_EQ(refusal(Floats({3e38F, 3e38F})), "the entries at [1]: their sum does not fit float32");
  EXPECT_EQ(refusal(Tensor::Of<Float16>({Float16(6e4), Float16(6e4)})),
            "the entries at [1]: their sum does not fit float16");
  EXPECT_EQ(refusal(Strings({"a", "b"})), "the entries at [1]: strings cannot be summed");
}

TEST(Conversion, AnInfiniteDuplicateIsNoOverflow) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(
      Same(ConvertTensor(MakeCoo({1}, {0, 0}, Floats({1, kInfinity})), {}), Floats({kInfinity})));
}

TEST(Conversion, NumbersRoundToFloatsAndOtherwiseStayExact) {
  EXPECT_TRUE(Same(ConvertTensor(Int64s({INT64_MAX}), {}), Floats({0x1p63F})));
  EXPECT_TRUE(Same(ConvertTensor(Doubles({0.1}), {.dtype = DType::kComplex64}),
                   Tensor::Of<std::complex<float>>({0.1F})));
  EXPECT_TRUE(
      Same(ConvertTensor(Doubles({-0x1p63, 3}), {.dtype = DType::kInt64}), Int64s({INT64_MIN, 3})));
  EXPECT_TRUE(Same(ConvertTensor(Tensor::Of<std::complex<float>>({2}), {.dtype = DType::kInt32}),
                   Int32s({2})));
}

TEST(Conversion, AnyOtherChangeOfValueIsRefused) {
  const auto refusal = [](const Tensor& tensor, DType dtype) {
    return ConversionRefusal(tensor, {.dtype = dtype});
  };
  EXPECT_EQ(refusal(Doubles({1, 1.5}), DType::kInt32), "element [1]: 1.5 does not fit int32");
  EXPECT_EQ(refusal(Doubles({1e39}), DType::kFloat32), "element [0]: 1e+39 does not fit float32");
  EXPECT_THAT(refusal(Doubles({0x1p63}), DType::kInt64), HasSubstr("does not fit int64"));
  EXPECT_EQ(refusal(Int64s({-1}), DType::kUInt64), "element [0]: -1 does not fit uint64");
  EXPECT_EQ(refusal(Int64s({2}), DType::kBool), "element [0]: 2 does not fit bool");
  EXPECT_EQ(refusal(Tensor::Of<std::complex<float>>({{1, 2}}), DType::kFloat32),
            "element [0]: 1+2i does not fit float32");
  EXPECT_EQ(refusal(Strings({"1"}), DType::kInt32), "got string; expected int32");
}

TEST(Conversion, ShapesThatCannotBeHeldAreRefused) {
  EXPECT_EQ(ConversionRefusal(Floats({1}), {.shape = {kUnknown, 2}}),
            "got the shape [1]; expected [?, 2]");
  EXPECT_THAT(ConversionRefusal(Floats({1}), {Layout::kCsr}),
              HasSubstr("is not that of a csr matrix"));
  const CooTensor wide = MakeCoo({1, int64_t{1} << 50}, {}, Floats({}));
  EXPECT_THAT(ConversionRefusal(wide, {Layout::kCsr}), HasSubstr("set index_dtype to int64"));
  EXPECT_THAT(ConversionRefusal(wide, {}), HasSubstr("cannot allocate"));
}

TEST(Conversion, InvalidIndicesAreRefused) {
  const auto csr = [](const Tensor& indptr, const Tensor& indices) {
    return ConversionRefusal(CsrTensor{indptr, indices, Floats({1, 2}), Int32s({2, 2})}, {});
  };
  EXPECT_EQ(csr(Int32s({0, 3, 2}), Int32s({0, 1})), "indptr[2] = 2 is below its predecessor");
  EXPECT_EQ(csr(Int32s({0, 1, 3}), Int32s({0, 1})), "indptr[2] = 3; expected 2");
  EXPECT_EQ(csr(Int32s({1, 1, 2}), Int32s({0, 1})), "indptr[0] = 1; expected 0");
  EXPECT_EQ(csr(Int32s({0, 1, 2}), Int32s({0, 2})), "indices[1] = 2 is outside [0, 2)");
  EXPECT_THAT(csr(Int32s({0, 2}), Int32s({0, 1})), HasSubstr("indptr is int32[2]; expected 3"));
  EXPECT_EQ(ConversionRefusal(MakeCoo({2, 2}, {0, -1}, Floats({1})), {}),
            "indices[0, 1] = -1 is outside [0, 2)");
  EXPECT_EQ(
      ConversionRefusal(CsrTensor{Int32s({0, 0}), Int32s({}), Floats({}), Int32s({2, 0, 1})}, {}),
      "a batch of 2 matrices needs batch_pointers");
}

TEST(Conversion, AnUndefinedTensorIsNotTakenForAnEmptyOne) {
  EXPECT_EQ(ConversionRefusal(Tensor(), {}), "the tensor is undefined");
  EXPECT_EQ(ConversionRefusal(MakeCoo({1}, {}, Tensor()), {}), "values is undefined");
}

}  // namespace
}  // namespace sporadic::test
