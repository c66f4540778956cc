#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/support.h"

namespace sporadic::test {

inline Tensor Int32s(const std::vector<int32_t>& values) { return Tensor::Of(values); }
inline Tensor Int64s(const std::vector<int64_t>& values) { return Tensor::Of(values); }
inline Tensor Floats(const std::vector<float>& values) { return Tensor::Of(values); }
inline Tensor Doubles(const std::vector<double>& values) { return Tensor::Of(values); }
inline Tensor Strings(const std::vector<std::string>& values) { return Tensor::Of(values); }

/// `positions` is flat: all the indices of one entry, then those of the next.
CooTensor MakeCoo(const std::vector<int64_t>& shape, const std::vector<int64_t>& positions,
                  const Tensor& values);

/// The same layout, and parts of the same dtypes, shapes and bits.
::testing::AssertionResult Same(const AnyTensor& actual, const AnyTensor& expected);

/// The stored value of each constant and variable.
TensorMap ConstantsOf(const FuncGraph& graph);

/// Of the `Error` that `action` throws, if it throws one.
std::optional<ErrorKind> KindOf(const std::function<void()>& action);

/// A file that NumPy or SciPy wrote; see fixtures/make_fixtures.py.
std::filesystem::path Fixture(std::string_view name);

/// As `ReadTensor`, of a file with this name and these contents.
AnyTensor ReadFrom(std::string_view name, std::string_view contents);
AnyTensor ReadFrom(std::string_view name, std::string_view contents, const TensorSpec& spec);

inline void AppendAll(std::string& text, std::initializer_list<std::string_view> pieces) {
  for (const std::string_view piece : pieces) text += piece;
}

/// A text that is refused, and a piece of the message.
struct Refused {
  std::string text;
  std::string message;
};

}  // namespace sporadic::test
