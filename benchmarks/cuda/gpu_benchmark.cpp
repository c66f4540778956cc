// Times the device gpu beside cuSPARSE, or beside a copy of the same bytes, and prints a table.
// Usage: gpu_benchmark SCALE...

#include <sporadic/conformance.h>
#include <sporadic/sporadic.h>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "cusparse_peer.h"

namespace benchmark {
namespace {

using namespace sporadic;

Tensor Up(const Tensor& tensor) { return ToDevice(tensor, "gpu"); }

Tensor RandomFloats(std::mt19937_64& random, const Shape& shape) {
  Tensor tensor = Tensor::Uninitialized(DType::kFloat32, shape);
  for (float& value : tensor.mutable_values<float>())
    value = static_cast<float>(random() >> 40) * 0x1p-24F;
  return Up(tensor);
}

/// 2^scale rows and columns, 16 draws a row, labels shuffled and duplicates merged; row-major
/// offsets.
std::vector<int64_t> Rmat(std::mt19937_64& random, int scale) {
  std::vector<int64_t> labels(size_t{1} << scale);
  std::iota(labels.begin(), labels.end(), 0);
  std::ranges::shuffle(labels, random);
  std::vector<int64_t> offsets(16 * labels.size());
  for (int64_t& offset : offsets) {
    size_t row = 0;
    size_t column = 0;
    for (uint64_t level = 0, bits = 0; std::cmp_less(level, scale); ++level, bits /= 100) {
      if (level % 6 == 0) bits = random();
      const uint64_t percent = bits % 100;
      row = 2 * row + (percent >= 76 ? 1 : 0);
      column = 2 * column + ((percent >= 57 && percent < 76) || percent >= 95 ? 1 : 0);
    }
    offset = labels[row] << scale | labels[column];
  }
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

struct Matrix {
  Matrix(std::mt19937_64& random, int scale) : size(1 << scale) {
    std::vector<int32_t> pointers(size + 1);
    std::vector<int32_t> columns;
    std::vector<int64_t> pairs;
    for (const int64_t offset : Rmat(random, scale)) {
      ++pointers[(offset >> scale) + 1];
      columns.push_back(static_cast<int32_t>(offset % size));
      pairs.insert(pairs.end(), {offset >> scale, offset % size});
    }
    std::partial_sum(pointers.begin(), pointers.end(), pointers.begin());
    const Tensor values = RandomFloats(random, {std::ssize(columns)});
    csr = {Up(Tensor::Of(pointers)), Up(Tensor::Of(columns)), values,
           Tensor::Of<int32_t>({size, size})};
    coo = {Up(Tensor::Of(pairs, {values.size(), 2})), values, Tensor::Of<int64_t>({size, size})};
  }

  int size;
  CsrTensor csr;
  CooTensor coo;
};

/// A graph whose inputs, and whose output "y", are in the device's memory.
class Row {
 public:
  explicit Row(std::string name) : name_(std::move(name)) {}

  Value Feed(const Tensor& x) { return graph_.Input(Named(x), x.dtype()); }
  CsrValue Feed(const CsrTensor& x) {
    return graph_.CsrInput(Named(x), DType::kFloat32, {kUnknown, kUnknown});
  }
  CooValue Feed(const CooTensor& x) {
    return graph_.CooInput(Named(x), DType::kFloat32, {kUnknown, kUnknown});
  }
  Value Constant(const Tensor& x) { return graph_.Constant("", x); }

  /// If the peer writes an `expected` result, the two must agree.
  void Time(Value y, std::string_view peer, const std::vector<PeerCall>& algorithms,
            const Tensor& expected = {}) {
    graph_.Output("y", y);
    const Session session(graph_, options_);
    double theirs = std::numeric_limits<double>::infinity();
    for (const PeerCall& call : algorithms) theirs = std::min(theirs, MedianMilliseconds(call));
    if (expected.defined()) {
      const auto mismatch =
          Mismatch(ToHost(session.Run(inputs_)["y"], "gpu"), ToHost(expected, "gpu"));
      if (mismatch) throw Error(fmt::format("{} differs from {}: {}", name_, peer, *mismatch));
    }
    const double ours = MedianMilliseconds([&] { session.Run(inputs_); });
    fmt::print("| {} | {:.4g} | {} | {:.4g} | {:.2f}x |\n", name_, ours, peer, theirs,
               theirs / ours);
    std::fflush(stdout);
  }

 private:
  std::string Named(const AnyTensor& x) {
    const std::string& name = options_.device_inputs.emplace_back(std::to_string(inputs_.size()));
    inputs_.Add(name, x);
    return name;
  }

  std::string name_;
  FuncGraph graph_;
  TensorMap inputs_;
  SessionOptions options_{.device = "gpu", .fallback = false, .device_outputs = {"y"}};
};

Tensor Result(const Shape& shape) { return Up(Tensor::Zeros(DType::kFloat32, shape)); }

void TimeRmat(int scale) {
  std::mt19937_64 random(2026);
  const Matrix a(random, scale);
  const auto name = [=](std::string_view workload) {
    return fmt::format("{}, R-MAT({})", workload, scale);
  };
  for (const int64_t width : {1, 16, 64, 256}) {
    const Tensor x = RandomFloats(random, {a.size, width});
    Tensor y = Result(x.shape());
    const std::vector<PeerCall> peers = CusparseProducts(a.csr, x, y);
    Row row(name(width == 1 ? "spmv" : fmt::format("spmm-{}", width)));
    row.Time(ops::CSRMM(row.Feed(a.csr), row.Feed(x)), "cuSPARSE", peers, y);
  }

  const int64_t entries = a.csr.values.size();
  Tensor values = Result({entries});
  const PeerCall peer = CusparseTranspose(a.csr, values);
  Row transpose(name("transpose"));
  transpose.Time(ops::SparseMatrixTranspose(transpose.Feed(a.csr)).values, "cuSPARSE", {peer},
                 values);

  // The bytes are those of each entry, in and out.
  Row softmax(name("softmax"));
  softmax.Time(ops::SparseSoftmax(softmax.Feed(a.coo)).values, "copy", {DeviceCopy(24 * entries)});
  Row fill(name("fill-empty-rows"));
  fill.Time(
      ops::SparseFillEmptyRows(fill.Feed(a.coo), fill.Constant(Tensor::Scalar(0.F))).filled.values,
      "copy", {DeviceCopy(48 * entries)});
}

}  // namespace
}  // namespace benchmark

int main(int argc, char** argv) try {
  sporadic::DeviceMemory("gpu");  // It says what is missing.
  fmt::print(
      "| Workload | Sporadic ms | Peer | Peer ms | Ratio |\n| --- | --- | --- | --- | --- |\n");
  for (const char* scale : std::span(argv + 1, argc - 1))
    benchmark::TimeRmat(std::clamp(std::stoi(scale), 1, 26));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_benchmark: %s\n", error.what());
  return 1;
}
