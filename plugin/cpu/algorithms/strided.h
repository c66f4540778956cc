#pragma once

#include <sporadic/internal/strided.h>

#include <algorithm>

namespace sporadic::cpu {

/// Copies `count` elements of a walk over `in`, from its element `begin` on.
template <class Element>
void ReadStrided(const Strided& view, const Element* in, int64_t begin, int64_t count,
                 Element* out) {
  constexpr int64_t kShortestCopied = 32;  // A shorter run cannot pay for a call.
  const int64_t* const dims = view.dims.begin();
  const int64_t* const strides = view.strides.begin();
  const int64_t last = view.dims.rank() - 1;
  Shape position = view.dims;
  int64_t offset = view.offset;  // Of the current run's start.
  for (int64_t d = last; d >= 0; --d) {
    position[d] =
        begin < dims[d] ? std::exchange(begin, 0) : std::exchange(begin, begin / dims[d]) % dims[d];
    if (d < last) offset += position[d] * strides[d];
  }
  const int64_t step = strides[last];
  for (int64_t skipped = position[last]; count > 0; skipped = 0) {
    const int64_t length = std::min(count, dims[last] - skipped);
    const Element* const run = in + offset + skipped * step;
    if (step == 0) {
      std::fill_n(out, length, *run);
    } else if (step == 1 && length >= kShortestCopied) {
      std::copy_n(run, length, out);
    } else if (step == 1) {
      for (int64_t i = 0; i < length; ++i) out[i] = run[i];
    } else {
      for (int64_t i = 0; i < length; ++i) out[i] = run[i * step];
    }
    out += length;
    count -= length;
    for (int64_t d = last - 1; d >= 0; --d) {
      offset += strides[d];
      if (++position[d] < dims[d]) break;
      offset -= dims[d] * strides[d];
      position[d] = 0;
    }
  }
}

/// Reads an operand that is broadcast to a result, a tile of that at a time.
template <class Element>
class BroadcastReader {
 public:
  /// `result` has elements.
  BroadcastReader(const Element* elements, const Shape& shape, const Shape& result)
      : elements_(elements), view_(BroadcastView(shape, result)) {}

  /// The elements where they are, or else in `buffer`.
  const Element* Read(int64_t begin, int64_t count, Element* buffer) const {
    if (view_.is_contiguous()) return elements_ + begin;
    ReadStrided(view_, elements_, begin, count, buffer);
    return buffer;
  }

 private:
  const Element* elements_;
  Strided view_;
};

}  // namespace sporadic::cpu
