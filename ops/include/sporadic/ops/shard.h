#pragma once

#include <sporadic/literal.h>

#include <vector>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimXlaSplitND;
SPORADIC_API extern const PrimitivePtr kPrimXlaConcatND;
SPORADIC_API extern const PrimitivePtr kPrimReadVariableXlaSplitND;
SPORADIC_API extern const PrimitivePtr kPrimAssignVariableXlaConcatND;

namespace ops {

/// Equal shards, listed in row-major order.
struct ShardGrid {
  std::vector<int64_t> counts;         ///< Along each dim.
  std::vector<int64_t> paddings = {};  ///< At the end of each dim, to make it divide.
};

SPORADIC_API std::vector<Value> XlaSplitND(Value x, const ShardGrid& grid,
                                           NodeOptions options = {});
SPORADIC_API Value XlaConcatND(const std::vector<Value>& shards, const ShardGrid& grid,
                               NodeOptions options = {});
SPORADIC_API std::vector<Value> ReadVariableXlaSplitND(Value variable, const ShardGrid& grid,
                                                       NodeOptions options = {});
SPORADIC_API void AssignVariableXlaConcatND(Value variable, const std::vector<Value>& shards,
                                            const ShardGrid& grid, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
