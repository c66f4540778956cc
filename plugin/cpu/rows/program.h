#pragma once

#include <sporadic/kernel.h>

#include <functional>
#include <vector>

#include "simd/lines.h"

// Steps that each take a block of rows from buffers to buffers. A thread runs all steps on one
// block, so what they pass on stays in its cache.

namespace sporadic::cpu {

/// A step throws it for data that it refuses, or has no fast way for. The nodes then run one by
/// one.
struct FallBackToNodes {};

/// Steps see bools as float32, int32 as int64, and strings as views.
constexpr DType StoredDType(DType dtype) {
  return dtype == DType::kBool ? DType::kFloat32 : dtype == DType::kInt32 ? DType::kInt64 : dtype;
}
inline int64_t StoredSize(DType dtype) {
  return dtype == DType::kString ? int64_t{sizeof(std::string_view)} : SizeOf(StoredDType(dtype));
}
/// Writes `count` elements of a tensor, from `begin` on, in that form.
void ReadAsStored(const Tensor& tensor, int64_t begin, int64_t count, void* out);

/// Some elements of each row, in a buffer. `step` is 0 if all rows have the same.
struct RowsRef {
  int32_t buffer = 0;
  int64_t offset = 0;
  int64_t step = 0;
};

/// A tensor that steps read as it is.
struct WholeRef {
  bool defined() const { return constant != nullptr || input >= 0; }

  const Tensor* constant = nullptr;
  int64_t input = -1;
};

struct RowBlock {
  template <class T>
  Lines<T> Of(RowsRef ref) const {
    return {static_cast<T*>(buffers[ref.buffer]) + ref.offset, ref.step};
  }
  /// The elements of `size` bytes, for a step that does not know their type.
  Lines<char> Bytes(RowsRef ref, int64_t size) const {
    return {static_cast<char*>(buffers[ref.buffer]) + ref.offset * size, ref.step * size};
  }
  const Tensor& operator[](WholeRef ref) const {
    return ref.constant != nullptr ? *ref.constant : context->input(0, ref.input);
  }

  const KernelContext* context;
  void* const* buffers;
  void* const* outputs;
  int64_t batch;
  int64_t first;
  int64_t rows;
  int threads;  ///< That this block has to itself.
};

struct RowBuffer {
  enum class Home : uint8_t {
    kSlot,        ///< Of a thread. Buffers that are not in use at once share one.
    kSharedSlot,  ///< With one row for all, which the opening steps compute.
    kInput,
    kSharedInput,
    kOutput,
    kConstant,
  };

  Home home;
  int64_t row_bytes;
  size_t index = 0;  ///< Of the slot, the input or the output.
  const void* constant = nullptr;
};

struct RowProgram {
  using Step = std::function<void(const RowBlock&)>;

  /// Gives the node's outputs, unless its data is unusual.
  bool TryRun(KernelContext& context) const;

  int64_t batch = kUnknown;  ///< If it is fixed.
  /// Each gives the batch size that some inputs have.
  std::vector<std::function<int64_t(const RowBlock&)>> counts;
  std::vector<Step> opening_steps;
  std::vector<Step> steps;
  std::vector<RowBuffer> buffers;
  std::vector<int64_t> slot_row_bytes;
  /// The shape of each for one row, and the dim that the batch multiplies.
  std::vector<std::pair<Shape, int64_t>> outputs;
  std::vector<std::shared_ptr<const void>> constants;

  int64_t largest_row = 1;
  int64_t row_cycles = 0;    ///< A rough count.
  int64_t weight_bytes = 0;  ///< That each block reads, however few its rows.
};

}  // namespace sporadic::cpu
