#pragma once

#include <sporadic/graph.h>

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Reverse-mode differentiation. A gradient is ordinary nodes, so it runs on any device, can be
// saved, and can be differentiated again.

namespace sporadic {

/// Adds to the graph the gradient of the sum of `of` for each of `wrt`, in that value's shape. For
/// a sparse matrix, name its `values`. A gradient that does not exist is refused, and the graph is
/// then unchanged.
SPORADIC_API std::vector<Value> Gradients(Value of, const std::vector<Value>& wrt);

/// A result, and the gradient that flows into it. That has the result's dtype, and is broadcast to
/// its shape; by default, it is ones. It counts as a constant.
struct Cotangent {
  Value of;
  Value weights = {};
};

/// The gradients of the sum of each `of` times its `weights`: the vector-Jacobian product.
SPORADIC_API std::vector<Value> Gradients(const std::vector<Cotangent>& results,
                                          const std::vector<Value>& wrt);

/// The gradient of a tensor: all of it, or some of its rows, the others being zero.
struct Gradient {
  Value values;
  Value rows = {};  ///< Undefined for a dense one. Otherwise `values[k]` is for row `rows[k]`.
};

/// As `Gradients`, but a table that is only read row by row gets the rows that were read, each
/// once, at a cost that does not depend on its size.
SPORADIC_API std::vector<Gradient> RowSparseGradients(Value of, const std::vector<Value>& wrt);
SPORADIC_API std::vector<Gradient> RowSparseGradients(const std::vector<Cotangent>& results,
                                                      const std::vector<Value>& wrt);

/// `graph` with one more output, `grad_NAME`, for each input, constant or variable in `wrt`: the
/// gradient of the sum of the output `of`. A sparse one gets a number for each stored value.
SPORADIC_API FuncGraph Differentiate(const FuncGraph& graph, std::string_view of,
                                     const std::vector<std::string>& wrt);

/// The view of an operator's gradient rule. A rule gives a gradient for each input that may be a
/// float; the nodes of those that nobody asked for are removed again.
class SPORADIC_API GradientContext {
 public:
  virtual const CNode& node() const = 0;
  Value input(size_t index) const { return node().inputs.at(index).at(0); }
  /// The first inputs, for a structured binding.
  template <size_t kCount>
  std::array<Value, kCount> inputs() const {
    std::array<Value, kCount> first;
    for (size_t index = 0; index < kCount; ++index) first[index] = input(index);
    return first;
  }
  Value output(size_t index = 0) const { return node().output(index); }
  template <class T>
  const T& attr(const std::string& name) const {
    return std::get<T>(node().attrs.at(name));
  }

  /// The gradient of one of the node's outputs; zeros if nothing has used it.
  virtual Value grad(Value output) = 0;
  Value grad(size_t index = 0) { return grad(output(index)); }

  /// Adds `term`, which has the shape of `input`, to its gradient. The dtype is converted.
  virtual void Add(Value input, Value term) = 0;

  /// Gives the term for a table of `row_count` rows, had the node read its rows `ids`.
  using RowTerm = std::function<Value(Value ids, Value row_count)>;
  /// As `Add`, for a `table` of which the node read only the rows in the vector `ids`. `term` is
  /// called after the rule has returned, perhaps for a table of just those rows.
  virtual void AddToRows(Value table, Value ids, RowTerm term) = 0;

  /// The number of each element of `input`, in row-major order from 1, as int64 in its shape.
  virtual Value numbering(Value input) = 0;
  /// As `Add`, where each of the vector `terms` is for the element with that one of `numbers`, or
  /// for none if that is 0. Many nodes that read a part of `input` then cost what one does.
  virtual void AddToElements(Value input, Value numbers, Value terms) = 0;

 protected:
  ~GradientContext() = default;
};

}  // namespace sporadic
