#pragma once

#include <sporadic/sporadic.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>

namespace sporadic {

inline void PrintTo(const Tensor& tensor, std::ostream* out) { *out << ToString(tensor); }
inline void PrintTo(const Shape& shape, std::ostream* out) { *out << ToString(shape); }
inline void PrintTo(DType dtype, std::ostream* out) { *out << ToString(dtype); }

namespace test {

using ::testing::HasSubstr;

/// The same dtype, shape and bits.
MATCHER_P(IsTensor, expected, "is " + ToString(expected)) { return Identical(arg, expected); }

/// The message of the `Error` that `action` throws, or "(accepted)".
std::string Refusal(const std::function<void()>& action);
/// Its kind, by name.
std::string KindOfRefusal(const std::function<void()>& action);

/// The device that operators are tested on: SPORADIC_TEST_DEVICE, or the CPU.
std::string TestedDevice();
/// The same, or the emulated GPU.
std::string TestedGpu();
/// For that device. Constants are not folded for another, as they would be on the CPU.
SessionOptions TestedOptions(int threads = 0);

/// A path under the project's source folder, or under SPORADIC_TEST_SOURCES.
std::filesystem::path SourcePath(std::string_view relative);
std::string ReadFile(const std::filesystem::path& path);

/// A new folder that is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Returns the file's path.
  std::filesystem::path Write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace test
}  // namespace sporadic
