// Measures what the memory system allows: streaming reads, and the loads of a gather with no
// arithmetic and no output.

#include <sporadic/io.h>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <iostream>
#include <string>

namespace sporadic {
namespace {

constexpr int64_t kFloatsPerLine = 16;

/// The median time of loading one word from each cache line of `table[row_of(k)]`, for all k.
template <class RowOf>
double MillisecondsToTouch(const Tensor& table, int64_t count, const RowOf& row_of) {
  const auto* words = static_cast<const uint32_t*>(table.data());
  const int64_t width = table.dim(1);
  std::atomic<uint32_t> sink = 0;
  std::array<double, 7> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, 4096), [&](const auto& range) {
      uint32_t sum = 0;
      for (int64_t k = range.begin(); k < range.end(); ++k) {
        const uint32_t* row = words + row_of(k) * width;
        sum += row[0];
        for (int64_t j = kFloatsPerLine; j < width; j += kFloatsPerLine) sum += row[j];
      }
      sink += sum;
    });
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void Probe(const char* table_file, const char* rows_file, int threads) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  const auto table = std::get<Tensor>(
      ReadTensor(table_file, {.dtype = DType::kFloat32, .shape = Shape::Unknown(2)}));
  const auto row_tensor = ReadDense(rows_file, {.dtype = DType::kInt32});
  const std::span<const int32_t> rows = row_tensor.values<int32_t>();
  if (std::ranges::any_of(rows, [&](int32_t row) { return row < 0 || row >= table.dim(0); })) {
    throw Error("a row is outside the table");
  }
  // Not zeros: pages that were never written are all one page, which stays in the cache.
  Tensor large = Tensor::Uninitialized(DType::kFloat32, {1 << 19, 256});
  std::ranges::fill(large.mutable_values<float>(), 1.0F);
  const double read_ms = MillisecondsToTouch(large, large.dim(0), [](int64_t k) { return k; });
  const double gather_ms =
      MillisecondsToTouch(table, std::ssize(rows), [=](int64_t k) { return rows[k]; });
  std::cout << R"({"read_gb_per_s": )" << static_cast<double>(large.byte_size()) / read_ms / 1e6
            << R"(, "gather_ms": )" << gather_ms << "}\n";
}

}  // namespace
}  // namespace sporadic

int main(int argc, char** argv) try {
  if (argc != 4) throw sporadic::Error("usage: memory_probe TABLE.npy ROWS.npy THREADS");
  sporadic::Probe(argv[1], argv[2], std::stoi(argv[3]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
