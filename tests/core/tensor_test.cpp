#include <cmath>
#include <numeric>

#include "support/support.h"

namespace sporadic::test {
namespace {

using ::testing::ElementsAre;

template <class H>
void ExpectRoundsToNearestEven() {
  for (uint16_t bits = 0; std::isfinite(H::FromBits(bits)); ++bits) {
    const double value = H::FromBits(bits);
    const double above = H::FromBits(bits + 1);
    const double step = std::isinf(above) ? value - H::FromBits(bits - 1) : above - value;
    const double tie = value + step / 2;
    ASSERT_EQ(H(value).bits(), bits);
    ASSERT_EQ(H(-value).bits(), bits | 0x8000);
    ASSERT_EQ(H(tie).bits(), bits + bits % 2);
    ASSERT_EQ(H(std::nextafter(tie, 0.0)).bits(), bits);
    ASSERT_EQ(H(std::nextafter(tie, INFINITY)).bits(), bits + 1);
  }
  EXPECT_TRUE(std::isnan(H(NAN)));
  EXPECT_EQ(H(-1e300), -INFINITY);
  EXPECT_EQ(H(5e-324).bits(), 0);
}

TEST(Half, EveryValueRoundsOnceToNearestEven) {
  ExpectRoundsToNearestEven<Float16>();
  ExpectRoundsToNearestEven<BFloat16>();
}

TEST(Half, HasTheStandardEncodings) {
  EXPECT_EQ(Float16::FromBits(0x3c00), 1.0F);
  EXPECT_EQ(Float16::FromBits(0x7bff), 65504.0F);
  EXPECT_EQ(Float16::FromBits(0x0001), 0x1p-24F);
  EXPECT_EQ(BFloat16::FromBits(0xc0a0), -5.0F);
}

TEST(Tensor, ANegativeAxisCountsFromTheEnd) {
  for (const int64_t rank : {0, 1, 3, 12}) {
    Shape shape;
    for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(axis);
    const Tensor tensor = Tensor::Zeros(DType::kInt8, shape);
    for (int64_t axis = -rank; axis < rank; ++axis)
      EXPECT_EQ(tensor.dim(axis), (axis + rank) % rank);
    for (const int64_t axis : {INT64_MIN, -rank - 1, rank, INT64_MAX}) {
      EXPECT_THAT(Refusal([&] { tensor.dim(axis); }), HasSubstr("has no axis"));
      EXPECT_THAT(Refusal([&] { shape[axis] = 1; }), HasSubstr("has no axis"));
    }
  }
  for (const int64_t axis : {-1, 0})
    EXPECT_THAT(Refusal([&] { Shape::Unknown()[axis]; }), HasSubstr("has no axis"));
}

TEST(Accessors, RefuseWhatIsOutOfRange) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kFloat32, {2});
  const Tensor words = Tensor::Of<std::string>({"a"});
  const Tensor none;
  const std::function<void()> misuses[] = {[&] { words.string(-1); },
                                           [&] { words.string(1); },
                                           [&] { words.values<float>(); },
                                           [&] { none.values<float>(); },
                                           [&] { x.node->output(1); },
                                           [&] { x.node->list(1); },
                                           [&] { Value{.node = x.node, .element = 1}.abstract(); },
                                           [&] { ToString(Value{.node = x.node, .output = 1}); },
                                           [&] { Value().abstract(); },
                                           [&] { Shape::Unknown(-2); },
                                           [&] { TensorMap()["x"]; }};
  for (size_t i = 0; i < std::size(misuses); ++i)
    EXPECT_EQ(KindOfRefusal(misuses[i]), "bad_input") << i;
}

TEST(DType, AllSixteenHaveANameASizeAndAnElementType) {
  ASSERT_EQ(dtypes::kAll.size(), 16);
  for (DTypeSet set = dtypes::kAll; set.size() > 0; set = set - set.first()) {
    const DType dtype = set.first();
    EXPECT_EQ(ParseDType(ToString(dtype)), dtype);
    Dispatch<dtypes::kAll>(dtype, [&]<class T>() {
      EXPECT_EQ(DTypeOf<T>(), dtype);
      EXPECT_EQ(SizeOf(dtype), dtype == DType::kString ? 8 : sizeof(T));
      EXPECT_THAT(Tensor::Zeros(dtype, {2}), IsTensor(Tensor::Of(std::vector<T>(2))));
    });
  }
  EXPECT_THAT(Refusal([] { ParseDType("Float32"); }), HasSubstr(R"(did you mean "float32"?)"));
}

TEST(Shape, HoldsUpTo256Dims) {
  std::vector<int64_t> dims(20);
  std::iota(dims.begin(), dims.end(), 1);
  const Shape shape(dims);
  EXPECT_EQ(std::vector(shape.begin(), shape.end()), dims);
  EXPECT_EQ(shape.size(), 2432902008176640000);
  EXPECT_EQ(Shape::Unknown(256).rank(), 256);
  EXPECT_EQ(Refusal([] { Shape::Unknown(257); }), "a shape cannot have more than 256 dims");
}

TEST(Shape, IsARangeOfItsDims) {
  const Shape shape{kUnknown, 3};
  EXPECT_EQ(std::ranges::size(shape), 2U);
  EXPECT_TRUE(std::ranges::equal(shape, std::vector<int64_t>{kUnknown, 3}));
}

TEST(Shape, AdmitsWhatAgreesWithItsKnownDims) {
  EXPECT_TRUE(Shape::Unknown().Admits({2, 3}));
  EXPECT_TRUE((Shape{kUnknown, 3}).Admits({2, 3}));
  EXPECT_FALSE((Shape{kUnknown, 3}).Admits({3, 2}));
  EXPECT_FALSE(Shape::Unknown(1).Admits({}));
}

TEST(Tensor, RefusesSizesThatCannotBe) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  const auto zeros = [](const Shape& shape) {
    return Refusal([&] { Tensor::Zeros(DType::kFloat64, shape); });
  };
  EXPECT_THAT(zeros({kHuge, kHuge}), HasSubstr("more elements than int64"));
  EXPECT_THAT(zeros({int64_t{1} << 62}), HasSubstr("more bytes than int64"));
  EXPECT_THAT(zeros({kHuge, 4}), HasSubstr("cannot allocate 35184372088832 bytes"));
  EXPECT_THAT(zeros({-2}), HasSubstr("negative"));
  EXPECT_THAT(Refusal([] { Tensor::Uninitialized(DType::kString, {4}, -32); }), HasSubstr("-32"));
  EXPECT_EQ(Tensor::Zeros(DType::kFloat64, {kHuge, kHuge, 0}).size(), 0);
  EXPECT_THAT(Refusal([] { Tensor::Of<float>({1, 2, 3}, {2, 2}); }), HasSubstr("3 elements"));
}

TEST(Tensor, CopiesShareABufferUntilOneIsWritten) {
  Tensor first = Tensor::Of<int32_t>({1, 2});
  const void* const buffer = first.data();
  first.mutable_values<int32_t>()[0] = 5;
  const Tensor second = first;
  EXPECT_EQ(second.data(), buffer);
  first.mutable_values<int32_t>()[1] = 6;
  EXPECT_THAT(first.values<int32_t>(), ElementsAre(5, 6));
  EXPECT_THAT(second.values<int32_t>(), ElementsAre(5, 2));
}

TEST(Tensor, BorrowedMemoryIsViewedButNeverWritten) {
  const auto owner = std::make_shared<std::vector<float>>(std::vector<float>{1, 2});
  Tensor tensor = Tensor::Borrow(owner->data(), {2}, owner);
  EXPECT_EQ(tensor.data(), owner->data());
  EXPECT_EQ(owner.use_count(), 2);
  tensor.mutable_values<float>()[0] = 9;
  EXPECT_THAT(*owner, ElementsAre(1, 2));
  EXPECT_EQ(owner.use_count(), 1);
  EXPECT_THAT(Refusal([] { Tensor::Borrow<float>(nullptr, {1}); }), HasSubstr("null"));
}

TEST(Tensor, StringsKeepEveryByte) {
  const std::string binary("a\0\xff", 3);
  const Tensor tensor = Tensor::Of<std::string>({"", binary, "é"}).Clone();
  EXPECT_EQ(tensor.string(0), "");
  EXPECT_EQ(tensor.string(1), binary);
  EXPECT_EQ(tensor.string(2), "é");
  EXPECT_THAT(Refusal([&] { tensor.string(3); }), HasSubstr("outside [0, 3)"));
}

TEST(Tensor, RefusesTheWrongElementType) {
  EXPECT_EQ(Refusal([] { Tensor::Scalar(1.0).integer(0); }),
            "the tensor holds float64, not int32 or int64");
  const Tensor floats = Tensor::Scalar(1.0F);
  EXPECT_THAT(Refusal([&] { floats.values<double>(); }), HasSubstr("float32, not float64"));
}

TEST(Tensor, IsUndefinedOnceMovedFrom) {
  std::vector<Tensor> tensors{Tensor::Zeros(DType::kBool, {1, 1, 1, 1, 1, 1})};
  const Tensor moved = std::move(tensors[0]);
  EXPECT_EQ(moved.rank(), 6);
  EXPECT_EQ(tensors[0].rank(), 0);
  EXPECT_THAT(Refusal([&] { tensors[0].values<bool>(); }), HasSubstr("undefined"));
}

}  // namespace
}  // namespace sporadic::test
