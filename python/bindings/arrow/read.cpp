#include "read.h"

#include <sporadic/internal/element.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/string_writer.h>
#include <sporadic/io.h>

#include <algorithm>
#include <cmath>
#include <forward_list>
#include <optional>

namespace sporadic::python::arrow {
namespace {

/// `for_each(use)` calls `use` with each string.
template <class ForEach>
Tensor CollectStrings(const Shape& shape, const ForEach& for_each) {
  int64_t total = 0;
  for_each([&](std::string_view text) { total += std::ssize(text); });
  StringWriter writer(shape, total);
  int64_t next = 0;
  for_each([&](std::string_view text) { writer.Set(next++, text); });
  return std::move(writer).Finish();
}

/// Takes a column apart, one level of lists at a time.
class ColumnReader {
 public:
  explicit ColumnReader(Column column) : items_(std::move(column)) {}

  Ragged Read(DType dtype, int levels, std::span<const int64_t> dims) {
    Ragged ragged;
    items_ = std::move(items_).Decoded();
    for (int level = 0; level < levels; ++level) ragged.row_splits.push_back(OpenRagged());
    Shape shape{items_.size()};
    for (const int64_t dim : dims) {
      shape.push_back(dim == kUnknown ? FirstLength() : dim);
      Tensor::BufferSize(dtype, shape);  // Nulls take no room, so they could overflow a count.
      OpenEqual(shape[-1]);
    }
    while (items_.type().is_list()) OpenEqual(1);
    ExpectConvertible(dtype);
    ragged.values = dtype == DType::kString ? Strings(shape) : Numbers(dtype).Reshape(shape);
    return ragged;
  }

  /// After a refusal: the row of the item at fault, if one is.
  std::optional<int64_t> row() const {
    if (!culprit_) return std::nullopt;
    int64_t item = *culprit_;
    for (const Level& level : opened_) {
      if (level.splits.defined()) {
        const std::span splits = level.splits.values<int64_t>();
        item = std::ranges::upper_bound(splits, item) - splits.begin() - 1;
      } else {
        item /= level.width;
      }
    }
    return item;
  }

 private:
  struct Level {
    Tensor splits = {};
    int64_t width = 0;  ///< If it has no splits.
  };

  [[noreturn]] void Refuse(int64_t item, const std::string& cause) {
    culprit_ = item;
    throw Error(cause);
  }

  Column NoInnerItems() const {
    const Type& type = items_.type();
    return {type.is_list() ? type.child(0) : type, items_.owner()};
  }

  void Descend(Column inner, Level level) {
    items_ = std::move(inner).Decoded();
    opened_.push_front(std::move(level));
  }

  /// A null is an empty list.
  Tensor OpenRagged() {
    Tensor splits = Tensor::Uninitialized(DType::kInt64, {items_.size() + 1});
    auto split = splits.mutable_values<int64_t>().begin();
    *split = 0;
    Column inner = NoInnerItems();
    items_.ForEach([&](const ArrowArray* array, int64_t i) {
      if (array != nullptr) inner.Append(ListAt(items_.type(), *array, i));
      *++split = inner.size();
    });
    Descend(std::move(inner), {.splits = splits});
    return splits;
  }

  int64_t FirstLength() const {
    const Type& type = items_.type();
    for (const Slice& slice : items_.slices()) {
      if (slice.array != nullptr) return ListAt(type, *slice.array, slice.start).count;
    }
    return type.is_list() ? type.width : 1;
  }

  /// A null is a list of nulls.
  void OpenEqual(int64_t width) {
    const Type& type = items_.type();
    if (!type.is_list() && width == 1) return;
    Column inner = NoInnerItems();
    int64_t item = 0;
    items_.ForEach([&](const ArrowArray* array, int64_t i) {
      const Slice list = array != nullptr ? ListAt(type, *array, i) : Slice{.count = width};
      if (list.count != width) {
        if (!type.is_list()) Fail("got {}; expected lists of {}", type, width);
        Refuse(item, fmt::format("got a list of {}; expected a list of {}", list.count, width));
      }
      inner.Append(list);
      ++item;
    });
    Descend(std::move(inner), {.width = width});
  }

  /// A library has to guess the type of a column without values, so that one does not count.
  void ExpectConvertible(DType dtype) const {
    const Type& type = items_.type();
    const bool is_number = type.kind == Kind::kNumber;
    if (items_.is_all_null() || (dtype == DType::kString ? type.is_string() : is_number)) return;
    Fail("got {}; expected {}. {}", type, dtype,
         is_number ? "Read the column as text, since 7, 07 and 7.0 are different strings"
                   : "Cast the column first");
  }

  Tensor Strings(const Shape& shape) const {
    const Type type = items_.type();
    return CollectStrings(shape, [&](const auto& use) {
      items_.ForEach([&](const ArrowArray* array, int64_t i) {
        use(array != nullptr ? StringAt(type, *array, i) : std::string_view());
      });
    });
  }

  Tensor Numbers(DType dtype) {
    Tensor numbers =
        items_.is_all_null() ? Tensor::Zeros(dtype, {items_.size()}) : Converted(Stored(), dtype);
    int64_t item = 0;
    for (const Slice& slice : items_.slices()) {
      if (slice.array == nullptr) FillNulls(numbers, item, slice.count);
      item += slice.count;
    }
    return numbers;
  }

  /// In the column's own dtype, with 0 for a null.
  Tensor Stored() const {
    const DType dtype = items_.type().dtype;
    const int64_t size = SizeOf(dtype);
    if (const Slice& first = items_.slices()[0];
        first.count == items_.size() && dtype != DType::kBool) {
      const char* data = AddressOf(*first.array, 1, first.start, size);
      if (reinterpret_cast<uintptr_t>(data) % size == 0) {
        return Tensor::Borrow(dtype, data, {first.count}, items_.owner());
      }
    }
    Tensor stored = Tensor::Uninitialized(dtype, {items_.size()});
    auto* next = static_cast<char*>(stored.mutable_data());
    for (const auto [array, start, count] : items_.slices()) {
      if (array == nullptr) {
        std::fill_n(next, count * size, 0);
      } else if (dtype == DType::kBool) {
        for (int64_t i = 0; i < count; ++i) next[i] = BitAt(*array, 1, start + i) ? 1 : 0;
      } else {
        std::copy_n(AddressOf(*array, 1, start, size), count * size, next);
      }
      next += count * size;
    }
    return stored;
  }

  Tensor Converted(const Tensor& stored, DType dtype) {
    if (stored.dtype() == dtype) return stored;
    int64_t item = -1;
    try {
      return ConvertNumbers(stored, dtype, item);
    } catch (const Error&) {
      if (item >= 0) culprit_ = item;
      throw;
    }
  }

  void FillNulls(Tensor& numbers, int64_t start, int64_t count) {
    constexpr DTypeSet kWithNan = dtypes::kFloat | dtypes::kComplex;
    if (!kWithNan.contains(numbers.dtype())) {
      Refuse(start, fmt::format("{} has no value for a null; fill the nulls first, with fillna in "
                                "pandas or fill_null in Polars and pyarrow",
                                numbers.dtype()));
    }
    Dispatch<kWithNan>(numbers.dtype(), [&]<class T>() {
      std::ranges::fill(numbers.mutable_values<T>().subspan(start, count), T(NAN));
    });
  }

  Column items_;
  std::forward_list<Level> opened_;  // Innermost first.
  std::optional<int64_t> culprit_;   // Among `items_`.
};

}  // namespace

Ragged ReadColumn(const Column& column, std::string_view place, DType dtype, int levels,
                  std::span<const int64_t> dims) {
  ColumnReader reader(column);
  const auto place_and_row = [&] {
    const std::optional<int64_t> row = reader.row();
    return row ? fmt::format("{}, row {}", place, *row) : std::string(place);
  };
  return Within(place_and_row, [&] { return reader.Read(dtype, levels, dims); });
}

Tensor StackStrings(std::span<const Tensor> columns) {
  const int64_t rows = columns.empty() ? 0 : columns[0].size();
  return CollectStrings({rows, std::ssize(columns)}, [&](const auto& use) {
    for (int64_t row = 0; row < rows; ++row) {
      for (const Tensor& column : columns) use(column.string(row));
    }
  });
}

}  // namespace sporadic::python::arrow
