#include <sporadic/internal/divider.h>
#include <sporadic/ops/text.h>

#include <farmhash.h>

#include <charconv>
#include <clocale>
#include <cstdlib>
#include <cstring>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

constexpr int64_t kStringCost = 16;
constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

std::string_view WithoutLeadingSpace(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
}

/// Calls `emit(token)` for each.
template <class Emit>
void Tokenize(std::string_view text, std::string_view separator, int64_t most_cuts,
              const Emit& emit) {
  for (int64_t cuts = 0; cuts != most_cuts; ++cuts) {
    if (separator.empty()) {
      text = WithoutLeadingSpace(text);
      if (text.empty()) return;
      const size_t end = std::min(text.find_first_of(kWhiteSpace), text.size());
      emit(text.substr(0, end));
      text = WithoutLeadingSpace(text.substr(end));
    } else {
      // Unlike `find`, it takes linear time.
      const void* const cut = memmem(text.data(), text.size(), separator.data(), separator.size());
      if (cut == nullptr) break;
      const size_t end = static_cast<const char*>(cut) - text.data();
      emit(text.substr(0, end));
      text.remove_prefix(end + separator.size());
    }
  }
  emit(text);
}

void SplitStrings(KernelContext& context) {
  const int64_t count = context.input(0).size();
  const Strings strings(context.input(0));
  const std::string_view separator = AttrOf<std::string>(context, "sep");
  const int64_t most_cuts = AttrOf<int64_t>(context, "maxsplit");
  const auto count_tokens = [=](int64_t row) {
    int64_t tokens = 0;
    Tokenize(strings[row], separator, most_cuts, [&](std::string_view) { ++tokens; });
    return tokens;
  };
  const Pointers rows = PointersOfLengths(context, count, count_tokens, 4 * kStringCost);
  auto* const indices = MutableData<int64_t>(context.AllocateOutput(0, {rows.back(), 2}));
  const std::span<std::string_view> tokens = context.Scratch<std::string_view>(rows.back());
  const auto split_row = [=](int64_t row, int64_t begin, int64_t /*end*/) {
    int64_t k = begin;
    Tokenize(strings[row], separator, most_cuts, [&](std::string_view token) {
      indices[2 * k] = row;
      indices[2 * k + 1] = k - begin;
      tokens[k++] = token;
    });
  };
  ForEachRow(context, rows, split_row, kStringCost);
  SetStrings(context, 1, {rows.back()}, tokens);
  SetDims(context, 2, {count, LongestRow(context, rows)});
}

void HashStrings(KernelContext& context) {
  const auto hash = [strings = Strings(context.input(0)),
                     divide = Divider(AttrOf<int64_t>(context, "num_buckets")),
                     out = MutableData<int64_t>(context.AllocateOutput(0))](int64_t i) {
    out[i] = divide(util::Fingerprint64(strings[i].data(), strings[i].size())).remainder;
  };
  ForEach(context, context.input(0).size(), hash, kStringCost);
}

template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  text = WithoutLeadingSpace(text);
  text = text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault == std::errc() && end == text.data() + text.size()) return number;
  if constexpr (std::is_floating_point_v<T>) {
    if (fault == std::errc::invalid_argument) return std::nullopt;
    // The slower C library also takes hexadecimal, and numbers that become 0 or infinity.
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::string terminated(text);
    char* stop = nullptr;
    number = std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair(&strtof_l, &strtod_l))(
        terminated.c_str(), &stop, c_locale);
    if (stop == terminated.c_str() + terminated.size()) return number;
  }
  return std::nullopt;
}

void ParseStrings(KernelContext& context) {
  constexpr DTypeSet kParsed =
      dtypes::kIndex | DType::kUInt32 | DType::kUInt64 | DType::kFloat32 | DType::kFloat64;
  const Tensor& x = context.input(0);
  Tensor& result = context.AllocateOutput(0);
  Dispatch<kParsed>(result.dtype(), [&]<class T>() {
    const auto parse = [&x, strings = Strings(x), out = MutableData<T>(result)](int64_t i) {
      const std::optional<T> number = ParseNumber<T>(strings[i]);
      if (!number)
        Fail("x{} = {} is no {}", x.rank() == 0 ? "" : PositionToString(x.shape(), i),
             Excerpt(strings[i]), DTypeOf<T>());
      out[i] = *number;
    };
    ForEach(context, x.size(), parse, kStringCost);
  });
}

void LowerStrings(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Pointers offsets(Data<int64_t>(x), x.size() + 1);
  ForEach(context, offsets.back(),
          [in = reinterpret_cast<const char*>(offsets.data() + offsets.size()),
           out = AllocateStrings(context, 0, x.shape(), offsets)](int64_t i) {
            out[i] = static_cast<char>(in[i] >= 'A' && in[i] <= 'Z' ? in[i] - 'A' + 'a' : in[i]);
          });
}

void SpellIntegers(KernelContext& context) {
  constexpr int64_t kLongest = 20;
  const Tensor& x = context.input(0);
  char* const digits = context.Scratch<char>(x.size() * kLongest).data();
  Dispatch<dtypes::kInteger>(x.dtype(), [&]<class T>() {
    const auto spell = [=, in = Data<T>(x)](int64_t i) {
      char* const begin = digits + i * kLongest;
      return std::string_view(begin, std::to_chars(begin, begin + kLongest, in[i]).ptr);
    };
    SetStrings(context, 0, x.shape(), Tabulate<std::string_view>(context, x.size(), spell));
  });
}

const KernelRegistration kStringKernels[] = {
    {kPrimStringSplit, kCpu, MakeKernel(SplitStrings)},
    {kPrimStringToHashBucketFast, kCpu, MakeKernel(HashStrings)},
    {kPrimStringToNumber, kCpu, MakeKernel(ParseStrings)},
    {kPrimStringLower, kCpu, MakeKernel(LowerStrings)},
    {kPrimAsString, kCpu, MakeKernel(SpellIntegers)},
};

}  // namespace
}  // namespace sporadic::cpu
