#include "number.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <charconv>
#include <iterator>

namespace sporadic {
namespace {

template <class T>
std::errc ParseWhole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

std::string_view WithoutPlus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

/// Whether a number that is out of a double's range is too near to zero, rather than too far.
bool Underflows(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find('e'));
  std::string_view written = number.substr(digits.size());
  written.remove_prefix(std::min(written.find_first_not_of("e+"), written.size()));
  int64_t exponent = 0;
  if (ParseWhole(written, exponent) == std::errc::result_out_of_range) return written[0] == '-';
  const auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  return exponent < static_cast<int64_t>(digits.find_first_of("123456789")) - point;
}

double ParseDouble(std::string_view text, std::string_view as_written) {
  double value = 0;
  if (ParseWhole(text, value) == std::errc()) return value;

  std::string plain = Lowercase(text);
  std::ranges::replace(plain, 'd', 'e');  // Fortran's exponent, in older Matrix Market files.
  const std::errc error = ParseWhole(plain, value);
  if (error == std::errc::invalid_argument) Fail("{} is not a number", Excerpt(as_written));
  if (error == std::errc()) return value;
  if (!Underflows(plain)) Fail("{} does not fit float64", Excerpt(as_written));
  return plain.starts_with('-') ? -0.0 : 0.0;
}

/// Without a point or an exponent, a JSON reader would take it for an integer, and -0 for 0.
template <class Float>
void AppendShortest(std::string& text, Float value) {
  if (std::isnan(value)) {
    text += "nan";
    return;
  }
  const size_t start = text.size();
  fmt::format_to(std::back_inserter(text), "{}", value);
  if (text.find_first_of(".ei", start) == std::string::npos) text += ".0";
}

}  // namespace

Number FromDecimal(double value, DType dtype) {
  if (dtypes::kInteger.contains(dtype) && std::isfinite(value) && std::abs(value) >= 0x1p53) {
    Fail("{} does not fit {}, or is not written as a plain integer", value, dtype);
  }
  return value;
}

bool IsNumber(std::string_view text) {
  double value = 0;
  return ParseWhole(WithoutPlus(text), value) != std::errc::invalid_argument;
}

Number ParseNumber(std::string_view text, DType dtype) {
  if (dtype == DType::kBool) {
    const std::string word = Lowercase(text);
    if (word == "true" || word == "false") return ToNumber(word == "true");
  }
  const std::string_view digits = WithoutPlus(text);
  if (dtypes::kInteger.contains(dtype)) {
    if (int64_t value = 0; ParseWhole(digits, value) == std::errc()) return value;
    if (uint64_t value = 0; ParseWhole(digits, value) == std::errc()) return value;
  }
  return FromDecimal(ParseDouble(digits, text), dtype);
}

void AppendReal(std::string& text, double value) { AppendShortest(text, value); }

void AppendReal(std::string& text, float value) {
  const size_t start = text.size();
  AppendShortest(text, value);
  // Readers round to double first, which takes the shortest form of 7.038531e-26 to its neighbour.
  double read = 0;
  const bool reads_back = ParseWhole(std::string_view(text).substr(start), read) == std::errc() &&
                          static_cast<float>(read) == value;
  if (std::isfinite(value) && !reads_back) {
    text.resize(start);
    AppendShortest(text, double{value});
  }
}

}  // namespace sporadic
