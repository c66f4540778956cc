#pragma once

#include <sporadic/conformance.h>
#include <sporadic/internal/json.h>

#include <filesystem>
#include <string>
#include <vector>

namespace sporadic::kit {

/// A case as its file has it. A file that cannot be read is one entry with a `fault`.
struct FiledCase {
  std::filesystem::path file;
  std::string op = {};
  std::string name = {};
  Json json = {};
  std::string fault = {};
};

/// Those of a file, or of all the .json files under a folder. Refuses an absent path.
std::vector<FiledCase> ReadCases(const std::filesystem::path& path);

/// The folder of the cases that came with this library.
std::filesystem::path InstalledCases();

}  // namespace sporadic::kit
