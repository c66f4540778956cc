#pragma once

#include "algorithms/strided.h"
#include "algorithms/working.h"

// Elementwise results are made a tile at a time, so that broadcast and converted operands stay in
// the first cache.

namespace sporadic::cpu {

inline constexpr int64_t kTileSize = 512;

struct alignas(Memory::kAlignment) Tile {
  std::byte bytes[kTileSize * sizeof(int64_t)];
};

/// Calls `body(begin, count)` for each tile.
template <class Body>
void ForEachTile(const KernelContext& context, int64_t size, const Body& body) {
  ForEachChunk(context, size, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kTileSize) body(begin, std::min(kTileSize, end - begin));
  });
}

/// An operand of any real dtype, as tiles of its working dtype.
class NumberReader {
 public:
  NumberReader(const Tensor& numbers, const Shape& result)
      : numbers_(&numbers), view_(BroadcastView(numbers.shape(), result)) {
    const DType working = WorkingDType(numbers.dtype());
    if (working != numbers.dtype()) widen_ = ChooseConvert(numbers.dtype(), working);
  }

  /// The elements where they are, or else in `buffer`.
  const void* Read(int64_t begin, int64_t count, Tile& buffer) const {
    if (widen_ == nullptr) return ReadAsStored(begin, count, buffer);
    Tile narrow;
    widen_(ReadAsStored(begin, count, narrow), &buffer, count);
    return &buffer;
  }

 private:
  const void* ReadAsStored(int64_t begin, int64_t count, Tile& buffer) const {
    const void* elements = &buffer;
    DispatchBySize(numbers_->dtype(), [&]<class Element>() {
      if (view_.is_contiguous()) {
        elements = Data<Element>(*numbers_) + begin;
      } else {
        ReadStrided(view_, Data<Element>(*numbers_), begin, count,
                    reinterpret_cast<Element*>(&buffer));
      }
    });
    return elements;
  }

  const Tensor* numbers_;
  Strided view_;
  ConvertFunction widen_ = nullptr;
};

}  // namespace sporadic::cpu
