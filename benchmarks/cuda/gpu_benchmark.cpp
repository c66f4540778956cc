// Times the device gpu beside cuSPARSE, or beside a copy of the same bytes, and prints a table.
// Up to scale 18 it also compares each result with the CPU's. On another device it does only that.
// Usage: gpu_benchmark DEVICE SCALE...

#include <sporadic/conformance.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <future>

#include "cusparse_peer.h"
#include "gpu_inputs.h"

namespace benchmark {
namespace {

using namespace sporadic;

constexpr int kStandardScale = 18;

Tensor Up(const Tensor& tensor) { return ToDevice(tensor, "gpu"); }
CsrTensor Up(const CsrTensor& x) {
  return {Up(x.indptr), Up(x.indices), Up(x.values), x.dense_shape};
}

/// Stricter than `Mismatch`, which takes 15 seconds over a billion floats.
bool AreCloseFloats(const Tensor& a, const Tensor& b) {
  return a.dtype() == DType::kFloat32 && b.dtype() == DType::kFloat32 && a.shape() == b.shape() &&
         std::ranges::equal(a.values<float>(), b.values<float>(), [](float x, float y) {
           return std::abs(x - y) <= 1e-5F + 9e-5F * std::min(std::abs(x), std::abs(y));
         });
}

void ExpectAgreement(const Tensor& ours, const Tensor& theirs, std::string_view with) {
  if (AreCloseFloats(ours, theirs)) return;
  if (const auto mismatch = Mismatch(ours, theirs))
    throw Error(fmt::format("it differs from {}: {}", with, *mismatch));
}

/// A graph whose inputs, and whose output "y", are in the device's memory.
class Row {
 public:
  Row(const std::string& device, bool checks)
      : checks_(checks), options_{.device = device, .fallback = false, .device_outputs = {"y"}} {}

  Value Feed(const Tensor& x) { return graph_.Input(Named(x, Move(x)), x.dtype()); }
  CsrValue Feed(const CsrTensor& x) {
    return graph_.CsrInput(
        Named(x, CsrTensor{Move(x.indptr), Move(x.indices), Move(x.values), x.dense_shape}),
        DType::kFloat32, {kUnknown, kUnknown});
  }
  CooValue Feed(const CooTensor& x) {
    return graph_.CooInput(Named(x, CooTensor{Move(x.indices), Move(x.values), x.dense_shape}),
                           DType::kFloat32, {kUnknown, kUnknown});
  }
  template <class T>
  Value Scalar(T x) {
    return graph_.Constant("", Tensor::Scalar(x));
  }

  /// `algorithms` gives cuSPARSE's, which write the same values as `y` to a tensor. Each must agree
  /// before it is timed. One that refuses the operands is left out, unless all do.
  std::string BesideCusparse(Value y,
                             const std::function<std::vector<PeerCall>(Tensor&)>& algorithms) {
    const Tensor result = Run(y);
    if (options_.device != "gpu") return kUntimed;
    const Memory& memory = DeviceMemory("gpu");
    Tensor theirs =
        Tensor::Adopt(result.dtype(), result.shape(), memory.Allocate(result.byte_size()), memory);
    std::vector<double> times;
    std::string refusals;
    for (const PeerCall& call : algorithms(theirs)) {
      if (const std::optional<std::string> refusal = RunOnce(call, theirs)) {
        refusals += fmt::format("; one algorithm refuses: {}", *refusal);
        continue;
      }
      ExpectAgreement(result, ToHost(theirs, "gpu"), "cuSPARSE");
      times.push_back(MedianMilliseconds(call));
    }
    if (times.empty()) throw Error("cuSPARSE has no algorithm for it" + refusals);
    return Time("cuSPARSE" + refusals, std::ranges::min(times));
  }

  /// The bytes are those of the inputs, of `y`, and `more` for each element of `y`.
  std::string BesideCopy(Value y, int64_t more = 0) {
    const Tensor result = Run(y);
    if (options_.device != "gpu") return kUntimed;
    return Time("copy",
                MedianMilliseconds(DeviceCopy(bytes + result.byte_size() + more * result.size())));
  }

  int64_t bytes = 0;

 private:
  static constexpr const char* kUntimed = "agrees with the CPU; not timed | | |";

  Tensor Move(const Tensor& x) {
    bytes += x.byte_size();
    return ToDevice(x, options_.device);
  }

  std::string Named(const AnyTensor& on_host, const AnyTensor& on_device) {
    const std::string& name = options_.device_inputs.emplace_back(std::to_string(inputs_.size()));
    host_inputs_.Add(name, on_host);
    inputs_.Add(name, on_device);
    return name;
  }

  Tensor Run(Value y) {
    graph_.Output("y", y);
    Tensor result = ToHost(session_.emplace(graph_, options_).Run(inputs_)["y"], options_.device);
    if (checks_) ExpectAgreement(result, Session(graph_).Run(host_inputs_)["y"], "the CPU");
    return result;
  }

  std::string Time(std::string_view peer, double theirs) {
    const double ours = MedianMilliseconds([&] { session_->Run(inputs_); });
    return fmt::format("{:.4g} | {} | {:.4g} | {:.2f}x", ours, peer, theirs, theirs / ours);
  }

  bool checks_;
  SessionOptions options_;
  FuncGraph graph_;
  TensorMap host_inputs_;
  TensorMap inputs_;
  std::optional<Session> session_;
};

class Table {
 public:
  Table(std::string device, int scale) : device_(std::move(device)), scale_(scale) {}

  /// Whether every row has run. One that fails does not stop the others.
  bool Print() {
    PrintMatrixRows();
    PrintFeatureRows();
    return has_passed_;
  }

 private:
  int Grown(int size) const {
    return std::max(static_cast<int>(std::ldexp(size, scale_ - kStandardScale)), 1);
  }

  void Add(std::string_view name, const std::function<std::string(Row&)>& measure) {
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

  void AddProduct(std::string_view name, const Matrix& a, int64_t width,
                  Layout layout = Layout::kCsr) {
    Add(name, [&](Row& row) {
      const Tensor x = RandomFloats(random_, {a.size, width});
      const Value y = layout == Layout::kCsr
                          ? ops::CSRMM(row.Feed(a.csr), row.Feed(x))
                          : ops::SparseTensorDenseMatmul(row.Feed(a.coo), row.Feed(x));
      return row.BesideCusparse(
          y, [&](Tensor& out) { return CusparseProducts(Up(a.csr), Up(x), out); });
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
    AddProduct("coo-matmul-64", a, 64, Layout::kCoo);
    if (scale_ <= kStandardScale) {  // These two fill the card already.
      AddProduct("spmv-stencil",
                 Stencil(random_, static_cast<int>(std::lround(std::cbrt(Grown(1'000'000))))), 1);
      Add("spgemm", [&](Row& row) {
        const CsrTensor small = Rmat(random_, scale_ - 4).csr;
        const CsrValue x = row.Feed(small);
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
