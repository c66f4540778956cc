#pragma once

#include <sporadic/graph.h>

#include <string>
#include <vector>

namespace sporadic {

/// What became of one embedding table.
struct TableReport {
  std::string name;
  int64_t rows = 0;
  int64_t width = 0;
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  /// Of the differences between its old and new elements: the largest, and their root mean square.
  double largest_error = 0;
  double rms_error = 0;
  /// Why it is as it was, or empty.
  std::string kept_because = {};
};

struct Quantized {
  FuncGraph graph;
  std::vector<TableReport> tables;
};

/// A graph whose embedding tables have 8 or 4 bits for each element, on a grid for each row, or are
/// float16 for 16 bits. Its lookups still give float32. A table is a constant float32 matrix whose
/// rows are gathered or pooled.
SPORADIC_API Quantized Quantize(const FuncGraph& graph, int bits);

}  // namespace sporadic
