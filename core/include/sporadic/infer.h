#pragma once

#include <sporadic/primitive.h>
#include <sporadic/tensor.h>

#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace sporadic {

/// What is known of a tensor before it is computed.
struct Abstract {
  DType dtype = DType::kFloat32;
  Shape shape = Shape::Unknown();
  Tensor value = {};  ///< Defined if all elements are known.
  /// For a vector of dims that is only partly known, such as a sparse input's `dense_shape`.
  Shape held_shape = Shape::Unknown();
};

/// Such as "float32[?, 64]".
SPORADIC_API std::string ToString(const Abstract& abstract);

/// One input, as an infer function sees it. Its dtype and rank already fit the declaration.
struct SPORADIC_API Operand : Abstract {
  std::string name;

  /// `kUnknown` if it is, or the rank is.
  int64_t dim(int64_t axis) const { return shape.has_rank() ? shape[axis] : kUnknown; }
  /// The count that this single element holds, or `kUnknown`. Refuses a negative one.
  int64_t AsSize() const;
  /// The shape that this vector holds, as far as it is known. Refuses a negative dim.
  Shape AsShape() const;
};

/// The view of an infer function. The same function runs when a node is added, where dims may be
/// unknown and constants have values, and before a launch, where all dims are known and
/// `shape_like` inputs have values. It refuses by throwing `Error`; the node's name is added.
class SPORADIC_API InferContext {
 public:
  const Primitive& primitive() const { return *primitive_; }
  /// False for an optional input that is left out.
  bool has_input(size_t index) const { return !inputs_.at(index).empty(); }
  const Operand& input(size_t index) const { return inputs_.at(index).at(0); }
  const std::vector<Operand>& list(size_t index) const { return inputs_.at(index); }
  /// The first inputs, for a structured binding.
  template <size_t kCount>
  auto inputs() const {
    return [this]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::tie(input(kIndex)...);
    }(std::make_index_sequence<kCount>());
  }

  const Attrs& attrs() const { return *attrs_; }
  bool has_attr(std::string_view name) const { return attrs_->contains(name); }
  template <class T>
  const T& attr(const std::string& name) const {
    return std::get<T>(attrs_->at(name));
  }

  /// Gives an output, or one more element of a list output. The first form takes the dtype from
  /// the declaration. A dim that depends on the data stays `kUnknown`.
  void AddOutput(size_t index, Shape shape);
  void AddOutput(size_t index, Abstract abstract);

 private:
  friend class Inference;
  InferContext(const Primitive& primitive, const Attrs& attrs,
               std::vector<std::vector<Abstract>> inputs);
  const Operand* FirstWithVariable(std::string_view variable) const;

  const Primitive* primitive_;
  const Attrs* attrs_;
  std::vector<std::vector<Operand>> inputs_;
  std::vector<std::vector<Abstract>> outputs_;
};

/// What is known of a dim that has two sources. Refuses them if they differ, in the words
/// "`a_is` (3) must equal `b_is` (4)".
SPORADIC_API int64_t MergeDims(int64_t a, std::string_view a_is, int64_t b, std::string_view b_is);

}  // namespace sporadic
