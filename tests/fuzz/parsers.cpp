#include <array>

#include "fuzz/refusal.h"
#include "fuzz/targets.h"
#include "support/support.h"

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;

constexpr ReadLimits kLimits{.memory = kFuzzMemory};

void TryGraph(const fs::path& path) {
  const FuncGraph graph = ReadGraph(path, kLimits);
  ToDot(graph);
  const Session session(graph, {.threads = 1, .memory_limit = kFuzzMemory});
  const bool may_loop = ToString(graph).find("Loop") != std::string::npos;
  session.Run({}, may_loop ? WithinASecond() : RunOptions());
}

/// As one of these, so that conversions are reached too.
void TryTensor(const std::string& path, size_t choice) {
  const std::array<PartialSpec, 11> specs{
      {{},
       {Layout::kDense, DType::kFloat32},
       {Layout::kDense, DType::kString},
       {Layout::kDense, DType::kUInt8, {kUnknown}},
       {Layout::kDense, DType::kBool, {2, kUnknown}},
       {Layout::kCoo, DType::kInt64},
       {Layout::kCoo, DType::kComplex64},
       {Layout::kCsr},
       {Layout::kCsr, DType::kFloat16, {kUnknown, 1}},
       {Layout::kCsr, DType::kFloat64, Shape::Unknown(), DType::kInt32},
       {Layout::kCsr, DType::kBFloat16, Shape::Unknown(), DType::kInt64}}};
  ToJson({{"x", ReadTensorAs(path, specs[choice % specs.size()], kLimits)}});
}

/// The ways in which a file of this format may be named. The arrays are those of the fixtures.
std::vector<std::string> TensorNames(const std::string& format, const std::string& path) {
  if (format == "csv" || format == "tsv") return {path, "header:" + path, "noheader:" + path};
  if (format == "npy") return {path, "edges:" + path};
  if (format != "npz" && format != "safetensors") return {path};
  return {path, path + ":dense/kernel:0", "edges:" + path + ":edge_index"};
}

}  // namespace

std::string FuzzParser(const std::string& format, std::string_view bytes) {
  static const ScratchFolder folder;
  const std::string extension = format == "gz" || format == "bz2" ? "mtx." + format : format;
  const std::string name = "input." + (format == "graph" ? "json" : extension);
  fs::remove(folder / name);  // Overwriting in place makes ext4 wait for the disk.
  const fs::path path = folder.Write(name, bytes);

  std::vector<std::function<void()>> readers;
  if (format == "graph" || format == "sporadic") {
    readers.emplace_back([&] { TryGraph(path); });
  } else {
    for (const std::string& tensor : TensorNames(format, path)) {
      readers.emplace_back(
          [&, tensor] { TryTensor(tensor, std::hash<std::string_view>()(bytes)); });
    }
  }
  if (format == "npz") readers.emplace_back([&] { ReadState(path, kLimits); });
  for (const auto& read : readers) {
    try {
      read();
    } catch (const Error& error) {
      if (!IsOrdinary(error)) return error.what();
    }
  }
  return "";
}

}  // namespace sporadic::test
