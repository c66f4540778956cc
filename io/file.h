#pragma once

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>

// Errors here give the cause alone; whoever knows what the file is for adds its name.

namespace sporadic {

/// Refuses a folder or a device; a pipe is welcome.
std::ifstream OpenForReading(const std::filesystem::path& path);
/// The whole file, without a UTF-8 byte-order mark.
std::string ReadText(const std::filesystem::path& path);
bool StartsWithByteOrderMark(std::string_view text);
/// Writes straight to `path`. `FileBatch` makes that atomic.
void WriteBytes(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

[[noreturn]] void FailWithErrno(std::string_view action);

}  // namespace sporadic
