#include "support/support.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace sporadic::test {

std::string Refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

std::string KindOfRefusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return ToString(error.kind());
  }
  return "(accepted)";
}

namespace {

std::string Setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

}  // namespace

std::string TestedDevice() { return Setting("SPORADIC_TEST_DEVICE", "cpu"); }
std::string TestedGpu() { return Setting("SPORADIC_TEST_DEVICE", "gpu-emulated"); }

SessionOptions TestedOptions(int threads) {
  return {.device = TestedDevice(), .threads = threads, .optimize = TestedDevice() == "cpu"};
}

std::filesystem::path SourcePath(std::string_view relative) {
  return std::filesystem::path(Setting("SPORADIC_TEST_SOURCES", SPORADIC_SOURCE_DIR)) / relative;
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "sporadic-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::Write(std::string_view name, std::string_view contents) const {
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

}  // namespace sporadic::test
