#pragma once

#include <csv.h>

#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

using Row = std::vector<std::string>;

/// The header and the rows, by libcsv. Blank lines are skipped, and spaces are part of a field.
inline std::vector<Row> ReadCsv(const std::string& path) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_space_func(&parser, [](unsigned char) { return 0; });

  std::vector<Row> rows(1);  // The last is the one being read.
  const auto end_field = [](void* text, size_t size, void* to) {
    static_cast<std::vector<Row>*>(to)->back().emplace_back(static_cast<char*>(text), size);
  };
  const auto end_row = [](int, void* to) { static_cast<std::vector<Row>*>(to)->emplace_back(); };
  const auto fail = [&](size_t row, const std::string& cause) {
    throw std::runtime_error(path + ": row " + std::to_string(row) + ": " + cause);
  };

  std::ifstream file(path, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) throw std::runtime_error(path + " is not UTF-8 text");
  if (csv_parse(&parser, text.data(), text.size(), end_field, end_row, &rows) != text.size() ||
      csv_fini(&parser, end_field, end_row, &rows) != 0) {
    fail(rows.size(), "a quotation mark is out of place, or not closed");
  }
  rows.pop_back();
  if (rows.empty()) throw std::runtime_error(path + " cannot be read, or is empty");
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].size() != rows[0].size()) fail(i + 1, "the number of fields is not the header's");
  }
  return rows;
}
