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
void TryTensor(const fs::path& path, size_t choice) {
  const std::array<TensorSpec, 7> specs{
      {{Layout::kDense, DType::kFloat32},
       {Layout::kDense, DType::kString},
       {Layout::kDense, DType::kUInt8, {kUnknown}},
       {Layout::kCoo, DType::kInt64},
       {Layout::kCoo, DType::kComplex64},
       {Layout::kCsr, DType::kFloat64},
       {Layout::kCsr, DType::kBFloat16, Shape::Unknown(), DType::kInt64}}};
  ToJson({{"x", ReadTensor(path, specs[choice % specs.size()], kLimits)}});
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
    readers.emplace_back([&] { TryTensor(path, std::hash<std::string_view>()(bytes)); });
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
