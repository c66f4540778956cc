#include "file.h"

#include <sporadic/internal/message.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace sporadic {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

}  // namespace

void FailWithErrno(std::string_view action) {
  Fail("cannot {}: {}", action, std::generic_category().message(errno));
}

std::ifstream OpenForReading(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) FailWithErrno("open it");
  if (!std::filesystem::is_regular_file(path) && !std::filesystem::is_fifo(path)) {
    Fail("it is not a file");
  }
  return file;
}

std::string ReadText(const std::filesystem::path& path) {
  std::ifstream file = OpenForReading(path);
  std::string text;
  std::array<char, 1 << 14> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), file.gcount());
  }
  if (file.bad()) FailWithErrno("read it");
  if (text.starts_with(kUtf8Mark)) return text.erase(0, kUtf8Mark.size());
  if (StartsWithByteOrderMark(text)) Fail("it is UTF-16 text; save it as UTF-8");
  return text;
}

bool StartsWithByteOrderMark(std::string_view text) {
  return text.starts_with(kUtf8Mark) || text.starts_with("\xff\xfe") ||
         text.starts_with("\xfe\xff");
}

void WriteBytes(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view piece : pieces) file << piece;
  file.close();
  if (!file) FailWithErrno("write it");
}

}  // namespace sporadic
