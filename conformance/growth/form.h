#pragma once

#include <optional>
#include <string>

#include "call.h"
#include "growth/recipe.h"

// What may vary in the calls that are like one small example.

namespace sporadic::kit {

/// A number of the example that may grow: a dim, an element of a shape, or the limit of an index.
struct Slot {
  enum class Kind : uint8_t { kDim, kHeld, kLimit, kFixed };

  int64_t value = 0;  ///< In the example.
  Kind kind = Kind::kDim;
  int64_t axis = 0;
  /// With an extent, the number is `times * size + plus`.
  std::optional<size_t> extent = {};
  int64_t times = 1;
  int64_t plus = 0;
};

/// One tensor of the example.
struct Part {
  enum class Role : uint8_t { kKept, kData, kSizes, kIndices, kPointers };

  size_t input = 0;
  size_t element = 0;
  Role role = Role::kKept;
  /// Those of its elements for `kSizes`, and otherwise of its dims. Pointers have none.
  std::vector<size_t> slots = {};
};

/// A list of positions, which some parts store as indices, as pointers, or as CSR does.
struct Pattern {
  std::vector<size_t> count;   ///< The slots whose product is the number of positions.
  std::vector<size_t> limits;  ///< A slot for each coordinate.
  std::optional<size_t> indices = {};
  std::optional<size_t> pointers = {};
  std::optional<size_t> batch_pointers = {};
  bool is_transposed = false;  ///< The indices have a row for each coordinate.
  bool may_repeat = false;
  bool may_be_unsorted = false;
  int64_t lowest = 0;  ///< If negative, an index that the operator passes over.
};

/// A size that slots share, such as the columns of one operand and the rows of another.
struct Extent {
  int64_t size = 0;     ///< In the example.
  bool is_dim = false;  ///< Of some input, and not only a size that one holds.
  bool counts_positions = false;
  bool limits_positions = false;
};

struct Form {
  const Tensor& example_of(const Part& part) const {
    return example.inputs[part.input][part.element];
  }
  Ints example_sizes() const;
  int64_t ValueOf(size_t slot, const Ints& sizes) const;
  /// It stops at INT64_MAX.
  int64_t ProductOf(const std::vector<size_t>& factors, const Ints& sizes) const;
  Shape ShapeOf(size_t part, const Ints& sizes) const;

  Call example;
  std::vector<Slot> slots = {};
  std::vector<Part> parts = {};
  std::vector<Pattern> patterns = {};
  std::vector<Extent> extents = {};
};

/// The parts, patterns and slots that the declaration and the example show. It has no extents yet.
Form Dissect(const Call& example, const std::string& device);

/// Finds the extents, and the orders that indices may have, by trying what the oracle accepts.
Form Survey(const Call& example, const std::string& device);

}  // namespace sporadic::kit
