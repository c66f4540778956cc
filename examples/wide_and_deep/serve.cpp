// Scores a click log with an imported model, as a server would: in small requests, from several
// threads that share one session. It prints a score for each row.

#include <sporadic/sporadic.h>

#include <algorithm>
#include <future>
#include <iomanip>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "read_csv.h"

using namespace sporadic;

namespace {

constexpr size_t kThreads = 4;
constexpr size_t kRowsPerRequest = 16;

/// Each column but the label, as the input of its name.
TensorMap MakeRequest(const Row& header, std::span<const Row> rows) {
  TensorMap request;
  for (size_t column = 0; column < header.size(); ++column) {
    std::vector<std::string> fields;
    for (const Row& row : rows) fields.push_back(row[column]);
    if (header[column] != "label") request.Add(header[column], Tensor::Of(fields));
  }
  return request;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: wide_and_deep MODEL.sporadic LOG.csv\n";
    return 2;
  }
  const Session session(ReadGraph(argv[1]));
  const std::vector<Row> log = ReadCsv(argv[2]);
  const auto rows = std::span(log).subspan(1);
  std::vector<float> scores(rows.size());

  const auto serve = [&](size_t thread) {
    for (size_t first = thread * kRowsPerRequest; first < rows.size();
         first += kThreads * kRowsPerRequest) {
      const auto batch = rows.subspan(first, std::min(kRowsPerRequest, rows.size() - first));
      const Tensor score = session.Run(MakeRequest(log[0], batch))["score"];
      std::ranges::copy(score.values<float>(), &scores[first]);
    }
  };
  std::vector<std::future<void>> threads(kThreads);
  for (size_t i = 0; i < kThreads; ++i) threads[i] = std::async(std::launch::async, serve, i);
  for (auto& thread : threads) thread.get();  // Throws what the thread threw.

  for (const float score : scores) std::cout << std::setprecision(9) << score << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
