#include <fmt/format.h>

#include <algorithm>

#include "commands.h"

namespace sporadic::cli {

int QuantizeModel(const Arguments& arguments) {
  const auto [graph, tables] = Quantize(ReadGivenGraph(arguments), arguments.bits);
  const auto megabytes = [](int64_t bytes) { return static_cast<double>(bytes) / 1e6; };
  int64_t before = 0;
  int64_t after = 0;
  for (const TableReport& table : tables) {
    before += table.bytes_before;
    after += table.bytes_after;
    fmt::print("{:?} [{}, {}]: {:.3f} MB", table.name, table.rows, table.width,
               megabytes(table.bytes_before));
    if (!table.kept_because.empty()) {
      fmt::print(", kept, since {}\n", table.kept_because);
      continue;
    }
    fmt::print(" to {:.3f} MB; the largest error is {:.3g}, and the RMS {:.3g}\n",
               megabytes(table.bytes_after), table.largest_error, table.rms_error);
  }
  if (before == after)
    throw Error(arguments.graph + " has no table that can be quantised; nothing was written");
  WriteGraph(arguments.new_graph, graph);
  fmt::print("{}: its tables take {:.3f} MB instead of {:.3f}\n", arguments.new_graph,
             megabytes(after), megabytes(before));
  return 0;
}

}  // namespace sporadic::cli
