#include "summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace sporadic::cli {
namespace {

constexpr int64_t kShownRows = 8;
constexpr int64_t kShownColumns = 8;
constexpr size_t kShownBytes = 24;

std::string Cell(const Tensor& tensor, int64_t i) {
  return Dispatch<dtypes::kAll>(tensor.dtype(), [&]<class T>() {
    if constexpr (std::is_same_v<T, std::string>) {
      const std::string_view text = tensor.string(i);
      return fmt::format("{:?}{}", text.substr(0, kShownBytes),
                         text.size() > kShownBytes ? "..." : "");
    } else if constexpr (std::is_integral_v<T>) {
      return fmt::format("{}", tensor.values<T>()[i]);
    } else if constexpr (dtypes::kComplex.contains(DTypeOf<T>())) {
      return fmt::format("{:.4g}{:+.4g}i", tensor.values<T>()[i].real(),
                         tensor.values<T>()[i].imag());
    } else {
      return fmt::format("{:.4g}", double{tensor.values<T>()[i]});
    }
  });
}

/// The last dim runs across, and all others down.
std::string Corner(const Tensor& tensor) {
  if (tensor.size() == 0) return "";
  const int64_t columns = tensor.rank() == 0 ? 1 : tensor.dim(tensor.rank() - 1);
  const int64_t rows = tensor.size() / columns;
  std::vector<std::vector<std::string>> cells(std::min(rows, kShownRows));
  size_t width = 0;
  for (int64_t row = 0; row < std::ssize(cells); ++row) {
    for (int64_t column = 0; column < std::min(columns, kShownColumns); ++column) {
      width = std::max(width, cells[row].emplace_back(Cell(tensor, row * columns + column)).size());
    }
  }
  std::string text;
  for (const auto& row : cells) {
    for (const std::string& cell : row) text += fmt::format("  {:>{}}", cell, width);
    text += columns > kShownColumns ? "  ...\n" : "\n";
  }
  return rows > kShownRows ? text + "  ...\n" : text;
}

std::string Statistics(const Tensor& tensor) {
  if (!dtypes::kReal.contains(tensor.dtype()) || tensor.size() < 2) return "";
  return Dispatch<dtypes::kReal>(tensor.dtype(), [&]<class T>() {
    const std::span<const T> values = tensor.values<T>();
    const auto nans = std::ranges::count_if(values, [](T value) { return std::isnan(+value); });
    if (nans > 0) return fmt::format(", {} NaN", nans);
    long double sum = 0;
    for (const T value : values) sum += static_cast<double>(value);
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    return fmt::format(", from {} to {}, mean {:.4g}", Cell(tensor, least - values.begin()),
                       Cell(tensor, most - values.begin()),
                       static_cast<double>(sum / values.size()));
  });
}

std::string Describe(const Tensor& tensor) {
  return ToString(tensor.dtype()) + ToString(tensor.shape()) + Statistics(tensor) + "\n" +
         Corner(tensor);
}

template <class Sparse>
std::string Describe(const Sparse& sparse) {
  std::vector<std::string> dims(sparse.dense_shape.size());
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
    dims[axis] = Cell(sparse.dense_shape, axis);
  return fmt::format("{} {}[{}] with {} stored values{}\n{}",
                     std::is_same_v<Sparse, CooTensor> ? "coo" : "csr",
                     ToString(sparse.values.dtype()), fmt::join(dims, ", "), sparse.values.size(),
                     Statistics(sparse.values), Corner(sparse.values));
}

}  // namespace

std::string Summary(const TensorMap& tensors) {
  std::string text;
  for (const auto& [name, tensor] : tensors) {
    text += Printable(name) + ": " +
            std::visit([](const auto& whole) { return Describe(whole); }, tensor);
  }
  return text;
}

std::string Printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace sporadic::cli
