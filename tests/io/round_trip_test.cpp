#include <cmath>
#include <limits>
#include <random>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

template <class T>
constexpr bool kIsComplex = dtypes::kComplex.contains(DTypeOf<T>());

/// Any bit pattern, except that text keeps no NaN's sign or payload.
template <class T>
T RandomElement(std::mt19937_64& random) {
  if constexpr (std::is_same_v<T, std::string>) {
    const std::vector<std::string> pieces{"", " ", "a", "\"\\", "\xc3\xa9", "\xff", {'\0', 'z'}};
    const std::string& first = pieces[random() % pieces.size()];
    return first + pieces[random() % pieces.size()];
  } else if constexpr (kIsComplex<T>) {
    using Real = typename T::value_type;
    return {RandomElement<Real>(random), RandomElement<Real>(random)};
  } else if constexpr (std::is_same_v<T, bool>) {
    return random() % 2 == 1;
  } else {
    const auto bytes = std::bit_cast<std::array<T, 8 / sizeof(T)>>(random());
    return std::isnan(+bytes[0]) ? T{} : bytes[0];
  }
}

template <class T>
std::vector<T> Extremes() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    return {Limits::min(), Limits::max()};
  } else if constexpr (kIsComplex<T>) {
    std::vector<T> extremes;
    for (const auto part : Extremes<typename T::value_type>()) extremes.emplace_back(part, part);
    return extremes;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {"", "nan", "\xf0\x9f\x98\x80"};
  } else {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    std::vector<T> extremes{T(-0.0), T(kInfinity), T(-kInfinity), T(std::nan("")),
                            T(7.038531e-26F)};  // Its shortest form suffers from double rounding.
    if constexpr (std::is_floating_point_v<T>) {
      extremes.insert(extremes.end(), {Limits::lowest(), Limits::max(), Limits::denorm_min()});
    }
    return extremes;
  }
}

Tensor RandomTensor(DType dtype, const Shape& shape) {
  std::mt19937_64 random(shape.size());
  return Dispatch<dtypes::kAll>(dtype, [&]<class T>() {
    std::vector<T> values = Extremes<T>();
    while (std::ssize(values) < shape.size()) values.push_back(RandomElement<T>(random));
    values.resize(shape.size());
    return Tensor::Of(values, shape);
  });
}

std::vector<DType> AllDTypes() {
  std::vector<DType> all;
  for (DTypeSet set = dtypes::kAll; set.size() > 0; set = set - set.first()) {
    all.push_back(set.first());
  }
  return all;
}

class RoundTrip : public ::testing::TestWithParam<DType> {
 protected:
  void ExpectKept(std::string_view name, const AnyTensor& tensor, Layout layout,
                  const Shape& shape) const {
    WriteTensor(folder_ / name, tensor);
    EXPECT_TRUE(Same(ReadTensor(folder_ / name, {layout, GetParam(), shape}), tensor))
        << name << " of shape " << ToString(shape);
  }

  void ExpectDenseKept(std::string_view name, const std::vector<Shape>& shapes) const {
    for (const Shape& shape : shapes) {
      ExpectKept(name, RandomTensor(GetParam(), shape), Layout::kDense, shape);
    }
  }

  static std::vector<std::string> SparseFiles() {
    if (GetParam() == DType::kString) return {"a.json", "a.npz"};
    if (dtypes::kComplex.contains(GetParam())) return {"a.json", "a.npz", "a.mtx"};
    return {"a.json", "a.npz", "a.mtx", "a.edges"};
  }

 private:
  ScratchFolder folder_;
};

TEST_P(RoundTrip, DenseTensorsKeepEveryBit) {
  const std::vector<Shape> any_rank{{}, {0}, {1}, {2}, {200}, {2, 0, 3}, {3, 2}, {2, 1, 3, 2, 2}};
  ExpectDenseKept("a.npy", any_rank);
  ExpectDenseKept("a.json", any_rank);
  ExpectDenseKept("a.txt", {{}, {0}, {1}});
  if (GetParam() == DType::kString) {  // Bytes that are not text are refused.
    const Tensor lines = Strings({"", " ", "nan", "\"\\", " \xc3\xa9\t", "\xf0\x9f\x98\x80", ""});
    return ExpectKept("a.txt", lines, Layout::kDense, lines.shape());
  }
  ExpectDenseKept("a.txt", {{200}});
  ExpectDenseKept("a.mtx", {{0}, {9}, {0, 3}, {3, 0}, {20, 7}});
  if (GetParam() != DType::kComplex128) ExpectDenseKept("a.safetensors", any_rank);
  if (dtypes::kComplex.contains(GetParam())) return;
  ExpectDenseKept("a.csv", {{}, {0}, {9}, {0, 3}, {1, 4}, {4, 1}, {20, 7}});
  ExpectDenseKept("a.tsv.gz", {{20, 7}});
}

TEST_P(RoundTrip, SparseMatricesKeepEveryBit) {
  const Tensor values = RandomTensor(GetParam(), {9});
  const CooTensor coo =
      MakeCoo({4, 5}, {0, 0, 0, 1, 0, 4, 2, 0, 2, 1, 2, 2, 2, 3, 3, 0, 3, 4}, values);
  const CsrTensor csr{Int32s({0, 3, 3, 7, 9}), Int32s({0, 1, 4, 0, 1, 2, 3, 0, 4}), values,
                      Int32s({4, 5}), Int32s({0, 9})};
  for (const std::string& name : SparseFiles()) {
    ExpectKept(name, coo, Layout::kCoo, {4, 5});
    ExpectKept(name, csr, Layout::kCsr, {4, 5});
  }
}

TEST_P(RoundTrip, SparseTensorsMayBeEmptyHugeOrVectors) {
  const Tensor none = RandomTensor(GetParam(), {0});
  const Tensor two = RandomTensor(GetParam(), {2});
  for (const std::string& name : SparseFiles()) {
    ExpectKept(name, MakeCoo({3, 0}, {}, none), Layout::kCoo, {3, 0});
    ExpectKept(name, CsrTensor{Int32s({0}), Int32s({}), none, Int32s({0, 2}), Int32s({0, 0})},
               Layout::kCsr, {0, 2});
    if (name != "a.edges") ExpectKept(name, MakeCoo({5}, {1, 4}, two), Layout::kCoo, {5});
    ExpectKept(name, MakeCoo({INT64_MAX, INT64_MAX}, {0, INT64_MAX - 1, INT64_MAX - 1, 0}, two),
               Layout::kCoo, {INT64_MAX, INT64_MAX});
  }
}

TEST_P(RoundTrip, BatchesOfMatricesKeepEveryBit) {
  const CsrTensor batch{Int32s({0, 1, 0, 0, 0, 2}), Int32s({1, 0, 1}),
                        RandomTensor(GetParam(), {3}), Int32s({3, 1, 2}), Int32s({0, 1, 1, 3})};
  ExpectKept("a.json", batch, Layout::kCsr, {3, 1, 2});
  ExpectKept("a.npz", batch, Layout::kCsr, {3, 1, 2});
}

TEST_P(RoundTrip, GraphConstantsKeepEveryBitInlineOrInFiles) {
  const ScratchFolder folder;
  for (const Shape& shape : {Shape{}, Shape{0, 2}, Shape{2, 4}, Shape{10, 10}}) {
    FuncGraph graph;
    graph.Constant("c", RandomTensor(GetParam(), shape));
    WriteGraph(folder / "graph.json", graph);
    EXPECT_TRUE(Same(ReadGraph(folder / "graph.json").Find("c")->as<ValueNode>()->value,
                     RandomTensor(GetParam(), shape)));
  }
}

INSTANTIATE_TEST_SUITE_P(, RoundTrip, ::testing::ValuesIn(AllDTypes()),
                         [](const auto& test) { return ToString(test.param); });

}  // namespace
}  // namespace sporadic::test
