// Times the device gpu beside cuSPARSE, or beside a copy of the same bytes, and prints a table.
// Up to scale 18 it also compares each result with the CPU's. On another device it does only that.
// Usage: gpu_benchmark DEVICE SCALE...    With ROWS set, only the rows whose names have that text.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <future>

#include "gpu_inputs.h"
#include "gpu_row.h"

namespace benchmark {
namespace {

using namespace sporadic;

constexpr int kStandardScale = 18;

class Table {
 public:
  Table(std::string device, int scale) : device_(std::move(device)), scale_(scale) {}

  /// Whether every row has run. One that fails does not stop the others.
  bool Print() {
    PrintMatrixRows();
    PrintFeatureRows();
    PrintDenseRows();
    return has_passed_;
  }

 private:
  int Grown(int size) const {
    return std::max(static_cast<int>(std::ldexp(size, scale_ - kStandardScale)), 1);
  }

  void Add(std::string_view name, const std::function<std::string(Row&)>& measure) {
    if (const char* wanted = std::getenv("ROWS");
        wanted != nullptr && name.find(wanted) == std::string_view::npos)
      return;
    std::string cells;
    try {
      Row row(device_, scale_ <= kStandardScale || device_ != "gpu");
      cells = measure(row);
    } catch (const std::exception& error) {
      cells = fmt::format("FAILED: {} | | |", error.what());
      has_passed_ = false;
    }
    fmt::print("| {} | {} | {} |\n", name, scale_, cells);
    std::fflush(stdout);
  }

  enum class Form : uint8_t { kCsr, kConstantCsr, kCoo };

  void AddProduct(std::string_view name, const Matrix& a, int64_t width, Form form = Form::kCsr) {
    Add(name, [&](Row& row) {
      const Tensor x = RandomFloats(random_, {a.size, width});
      const bool is_constant = form == Form::kConstantCsr;
      const Value y =
          form == Form::kCoo
              ? ops::SparseTensorDenseMatmul(row.Feed(a.coo), row.Feed(x))
              : ops::CSRMM(is_constant ? row.Constant(a.csr) : row.Feed(a.csr), row.Feed(x));
      return row.BesideCusparse(
          y, [&](Tensor& out) { return CusparseProducts(Up(a.csr), Up(x), out, is_constant); });
    });
  }

  void PrintMatrixRows() {
    constexpr int64_t kCoordinateBytes = 16;
    // At scale 22 a matrix takes half a minute, so both are made at once.
    Random other(random_());
    auto second = std::async(std::launch::async, Rmat, std::ref(other), scale_);
    const Matrix a = Rmat(random_, scale_);
    const Matrix b = second.get();
    for (const int64_t width : {16, 64, 256}) AddProduct(fmt::format("spmm-{}", width), a, width);
    AddProduct("spmv-rmat", a, 1);
    AddProduct("spmm-64, constant", a, 64, Form::kConstantCsr);
    AddProduct("spmv-rmat, constant", a, 1, Form::kConstantCsr);
    AddProduct("coo-matmul-64", a, 64, Form::kCoo);
    if (scale_ <= kStandardScale) {  // These two fill the card already.
      AddProduct("spmv-stencil",
                 Stencil(random_, static_cast<int>(std::lround(std::cbrt(Grown(1'000'000))))), 1);
      Add("spgemm", [&](Row& row) {
        const CsrTensor small = Rmat(random_, scale_ - 4).csr;
        const CsrValue x = row.Feed(small);
        row.bytes = INT64_MAX;  // One copy: its terms take gigabytes, which also clears the cache.
        return row.BesideCusparse(ops::SparseMatrixSparseMatMul(x, x).values, [&](Tensor& out) {
          return std::vector{CusparseSquare(Up(small), out)};
        });
      });
    }
    Add("transpose", [&](Row& row) {
      return row.BesideCusparse(
          ops::SparseMatrixTranspose(row.Feed(a.csr)).values,
          [&](Tensor& out) { return std::vector{CusparseTranspose(Up(a.csr), out)}; });
    });
    Add("csr-add", [&](Row& row) {
      return row.BesideCopy(
          ops::SparseMatrixAdd(row.Feed(a.csr), row.Feed(b.csr), row.Scalar(1.F), row.Scalar(1.F))
              .values,
          sizeof(int32_t));
    });
    Add("coo-add", [&](Row& row) {
      return row.BesideCopy(
          ops::SparseAdd(row.Feed(a.coo), row.Feed(b.coo), row.Scalar(0.F)).values,
          kCoordinateBytes);
    });
    Add("reorder", [&](Row& row) {
      return row.BesideCopy(ops::SparseReorder(row.Feed(Shuffled(random_, a.coo))).values,
                            kCoordinateBytes);
    });
    Add("softmax",
        [&](Row& row) { return row.BesideCopy(ops::SparseSoftmax(row.Feed(a.coo)).values); });
    Add("fill-empty-rows", [&](Row& row) {
      return row.BesideCopy(
          ops::SparseFillEmptyRows(row.Feed(a.coo), row.Scalar(0.F)).filled.values,
          kCoordinateBytes + sizeof(int64_t));
    });
  }

  void PrintFeatureRows() {
    constexpr int64_t kWidth = 64;
    const int vocabulary = std::min(Grown(1 << 20), 1 << 22);
    const Bags bags = ZipfBags(random_, Grown(16384), vocabulary);
    Add("embedding", [&](Row& row) {
      const Value table = row.Feed(RandomFloats(random_, {vocabulary, kWidth}));
      row.bytes = bags.ids.size() * kWidth * SizeOf(DType::kFloat32);  // Only these rows are read.
      return row.BesideCopy(
          ops::SparseSegmentMean(table, row.Feed(bags.ids), row.Feed(bags.segment_ids)));
    });
    Add("embedding-grad", [&](Row& row) {
      const Value grad = row.Feed(RandomFloats(random_, {Grown(16384), kWidth}));
      return row.BesideCopy(ops::SparseSegmentMeanGrad(
          grad, row.Feed(bags.ids), row.Feed(bags.segment_ids), row.Scalar(vocabulary)));
    });
    Add("cross, of int64", [&](Row& row) {
      std::vector<Value> columns(3);
      for (Value& column : columns)
        column = row.Feed(RandomIntegers(random_, {Grown(65536), 3}, INT64_MAX));
      return row.BesideCopy(ops::SparseCrossHashed({}, columns, {.num_buckets = 1'000'003}).values,
                            16);
    });
    Add("listdiff", [&](Row& row) {
      const int64_t size = Grown(1 << 22);
      const Value x = row.Feed(RandomIntegers(random_, {size}, 2 * size));
      return row.BesideCopy(
          ops::ListDiff(x, row.Feed(RandomIntegers(random_, {size / 4}, 2 * size))).out,
          sizeof(int32_t));
    });
    Add("set-intersection", [&](Row& row) {
      const auto sets = [&] { return row.Feed(RandomIntegers(random_, {Grown(65536), 32}, 128)); };
      return row.BesideCopy(
          ops::DenseToDenseSetOperation(sets(), sets(), ops::SetOperation::kIntersection).values,
          16);
    });
    Add("ragged-to-tensor", [&](Row& row) {
      return row.BesideCopy(ops::RaggedTensorToTensor({{row.Feed(bags.splits)}, row.Feed(bags.ids)},
                                                      row.Scalar(-1), row.Scalar(-1)));
    });
  }

  void PrintDenseRows() {
    if (scale_ > kStandardScale) return;  // These are far larger than the cache already.
    constexpr int64_t kWidth = 256;
    const int64_t rows = Grown(1 << 17);
    const Tensor x = RandomFloats(random_, {rows, kWidth});
    const Tensor bias = RandomFloats(random_, {kWidth});
    Add("add", [&](Row& row) { return row.BesideCopy(row.Feed(x) + row.Feed(x)); });
    Add("bias-relu",
        [&](Row& row) { return row.BesideCopy(ops::ReLU(row.Feed(x) + row.Feed(bias))); });
    Add("gather", [&](Row& row) {
      return row.BesideCopy(
          ops::Gather(row.Feed(x), row.Feed(RandomIntegers(random_, {rows}, rows))));
    });
    Add("concat",
        [&](Row& row) { return row.BesideCopy(ops::Concat({row.Feed(x), row.Feed(x)}, 1)); });
    Add("dense-softmax", [&](Row& row) { return row.BesideCopy(ops::Softmax(row.Feed(x))); });
    Add("layer-norm", [&](Row& row) {
      return row.BesideCopy(
          ops::LayerNorm(row.Feed(x), {.scale = row.Constant(bias), .bias = row.Constant(bias)}));
    });
  }

  std::string device_;
  int scale_;
  Random random_{2026};
  bool has_passed_ = true;
};

int ParseScale(const std::string& text) {
  int scale = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, scale).ptr != end || scale < 5 || scale > 24)
    throw Error(fmt::format("a scale is a number from 5 to 24, not \"{}\"", text));
  return scale;
}

}  // namespace
}  // namespace benchmark

int main(int argc, char** argv) try {
  if (argc < 3) throw sporadic::Error("usage: gpu_benchmark DEVICE SCALE...");
  std::vector<int> scales(argc - 2);
  std::transform(argv + 2, argv + argc, scales.begin(), benchmark::ParseScale);
  sporadic::DeviceMemory(argv[1]);  // It says what is missing.
  fmt::print(
      "| Workload | Scale | Sporadic ms | Peer | Peer ms | Ratio |\n| --- | --- | --- | --- | --- "
      "| --- |\n");
  bool has_passed = true;
  for (const int scale : scales) has_passed &= benchmark::Table(argv[1], scale).Print();
  return has_passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_benchmark: %s\n", error.what());
  return 1;
}
