#include <cstring>

#include "text/characters.h"

// The operators that measure strings and cut them.

namespace sporadic::cpu {
namespace {

/// Calls `emit(token)` for each.
template <class Emit>
void Tokenize(std::string_view text, std::string_view separator, int64_t most_cuts,
              const Emit& emit) {
  for (int64_t cuts = 0; cuts != most_cuts; ++cuts) {
    if (separator.empty()) {
      text = WithoutLeadingSpace(text);
      if (text.empty()) return;
      const size_t end = std::ranges::find_if(text, IsWhiteSpace) - text.begin();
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

bool CountsCharacters(const KernelContext& context) {
  return ChoiceOf<ops::TextUnit>(context.node().attrs, "unit", kTextUnits) ==
         ops::TextUnit::kUtf8Char;
}

int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, ContinuesCharacter);
}

void MeasureStrings(KernelContext& context) {
  const Tensor& x = context.input(0);
  const auto measure = [strings = Strings(x), in_characters = CountsCharacters(context),
                        out = AllocateIndices(context, 0)](int64_t i) {
    out.Set(i, in_characters ? CountCharacters(strings[i]) : std::ssize(strings[i]));
  };
  ForEach(context, x.size(), measure, StringCostOf(x));
}

void StripStrings(KernelContext& context) {
  const Tensor& x = context.input(0);
  const auto strip = [strings = Strings(x)](int64_t i) { return Stripped(strings[i]); };
  SetStrings(context, 0, x.shape(), Tabulate<std::string_view>(context, x.size(), strip));
}

/// The bytes of up to `count` characters. Stray bytes at the start count as one.
size_t BytesOfCharacters(std::string_view text, uint64_t count) {
  size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    do ++end;
    while (end < text.size() && ContinuesCharacter(text[end]));
  }
  return end;
}

void CutStrings(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Shape& shape = context.output_shape(0);
  const std::span<std::string_view> parts = context.Scratch<std::string_view>(shape.size());
  const auto sources = [&](size_t k) { return BroadcastSources(context, context.input(k), shape); };
  const auto cut = [&, strings = Strings(x), in_characters = CountsCharacters(context),
                    positions = IndexInput(context, 1), lengths = IndexInput(context, 2),
                    of_x = sources(0), of_pos = sources(1), of_len = sources(2)](int64_t i) {
    std::string_view text = strings[of_x[i]];
    if (std::ssize(text) > kChunkSize) context.CheckCancelled();
    const int64_t pos = positions[of_pos[i]];
    const int64_t size =
        in_characters && !text.empty() ? 1 + CountCharacters(text.substr(1)) : std::ssize(text);
    if (pos < -size || pos > size) {
      Fail("{} = {} is outside {} = {}, of length {}",
           NameAtPosition("pos", context.input(1).shape(), of_pos[i]), pos,
           NameAtPosition("x", x.shape(), of_x[i]), Excerpt(text), size);
    }
    const auto bytes = [&](uint64_t count) {
      return in_characters ? BytesOfCharacters(text, count) : count;
    };
    text.remove_prefix(bytes(pos < 0 ? pos + size : pos));
    parts[i] = text.substr(0, bytes(lengths[of_len[i]]));
  };
  ForEach(context, shape.size(), cut, StringCostOf(x));
  SetStrings(context, 0, shape, parts);
}

const KernelRegistration kStringKernels[] = {
    {kPrimStringSplit, kCpu, MakeKernel(SplitStrings)},
    {kPrimStringLength, kCpu, MakeKernel(MeasureStrings)},
    {kPrimStringStrip, kCpu, MakeKernel(StripStrings)},
    {kPrimSubstr, kCpu, MakeKernel(CutStrings)},
};

}  // namespace
}  // namespace sporadic::cpu
