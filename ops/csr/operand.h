#pragma once

#include <sporadic/ops/csr.h>

#include <array>

#include "definition.h"

// A batch of CSR matrices is five tensors: dense shape, batch pointers, row pointers, columns and
// values. The result's four index tensors have the dtypes of the first operand's.

namespace sporadic {

struct BatchNames {
  std::string group;
  std::array<std::string, 5> parts;
};
using IndexRules = std::array<TypeRule, 4>;

inline constexpr TypeRule kFieldData{kField, "T"};
inline constexpr IndexRules kFirstIndices{{{dtypes::kIndex, "I1"},
                                           {dtypes::kIndex, "I2"},
                                           {dtypes::kIndex, "I3"},
                                           {dtypes::kIndex, "I4"}}};
inline constexpr IndexRules kFreeIndices{kIndexType, kIndexType, kIndexType, kIndexType};

BatchNames Prefixed(const std::string& prefix);
std::vector<InputDef> BatchInputs(const BatchNames& names, TypeRule data,
                                  const IndexRules& index = kFreeIndices);
std::vector<OutputDef> BatchOutputs(const BatchNames& names, TypeRule data,
                                    const IndexRules& index = kFirstIndices);

struct BatchDims {
  int64_t rank;  ///< 2 for a single matrix, or 3.
  int64_t batch;
  int64_t rows;
  int64_t columns;
  int64_t entries;
  int64_t row_pointers = kUnknown;  ///< Their number, where it is known without the dims.

  /// Refuses a rank other than 2 and 3.
  static BatchDims Of(const Shape& dense_shape, std::string_view name, int64_t entries);
  Shape shape() const;
  BatchDims Transposed() const { return {rank, batch, columns, rows, entries}; }
};

/// Checks that the five inputs from `first` on go together.
BatchDims InferBatch(const InferContext& context, size_t first = 0);
/// Gives the five outputs. The dense shape has the dtype of input `shape_source`.
void AddBatch(InferContext& context, const BatchDims& dims, size_t shape_source = 0);

std::vector<ArgumentLike> BatchArguments(const CsrValue& x);
/// The five inputs from `first` on.
CsrValue BatchAt(const CNode& node, size_t first);
CsrValue AsCsr(const CNode& node);

}  // namespace sporadic
