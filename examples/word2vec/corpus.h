#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

/// The words of a file, or of a folder's files in order of name, in lower case.
inline std::vector<std::string> ReadWords(const std::filesystem::path& path) {
  std::set<std::filesystem::path> files{path};
  if (is_directory(path)) files = {std::filesystem::directory_iterator(path), {}};
  std::vector<std::string> words{""};
  for (const std::filesystem::path& name : files) {
    std::ifstream file(name);
    if (!file) throw std::runtime_error(name.string() + " cannot be read");
    for (int byte = 0; byte != EOF;) {
      byte = file.get();
      if (std::isalpha(byte) != 0 || byte > 127) {
        words.back() += static_cast<char>(std::tolower(byte));
      } else if (!words.back().empty()) {
        words.emplace_back();
      }
    }
  }
  words.pop_back();
  return words;
}

/// A text as numbers, without its rare words. The commonest word has the number 0.
struct Corpus {
  static constexpr int kFewestUses = 5;

  explicit Corpus(const std::filesystem::path& path) {
    const std::vector<std::string> all = ReadWords(path);
    std::map<std::string, int64_t> uses;
    for (const std::string& word : all) ++uses[word];
    for (const auto& [word, count] : uses) {
      if (count >= kFewestUses) words.push_back(word);
    }
    if (words.size() < 2) throw std::runtime_error(path.string() + " repeats too few words");
    std::ranges::stable_sort(words, std::greater(), [&](const auto& word) { return uses[word]; });
    for (const std::string& word : words) {
      ids[word] = std::ssize(counts);
      counts.push_back(static_cast<double>(uses[word]));
    }
    for (const std::string& word : all) {
      if (ids.contains(word)) text.push_back(ids[word]);
    }
  }

  std::vector<std::string> words;
  std::map<std::string, int64_t> ids;
  std::vector<double> counts;
  std::vector<int64_t> text;
};
