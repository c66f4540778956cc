#pragma once

#include "text/writer.h"

// What the parsers of records share.

namespace sporadic::cpu {

/// It bounds the time for which one record keeps a run from stopping.
inline constexpr int64_t kLongestRecord = int64_t{64} << 20;
/// In elements, for each byte.
inline constexpr int64_t kParseCost = 2;

/// Calls `parse(row, record)` for each record of the first input, and names it in a refusal. Each
/// has so many `fields` to fill.
template <class Parse>
void ForEachRecord(const KernelContext& context, int64_t fields, const Parse& parse) {
  const Tensor& records = context.input(0);
  const auto parse_range = [&, strings = Strings(records)](int64_t first, Pointers own) {
    Heartbeat beat(context);
    int64_t row = first;
    Within([&] { return NameAtPosition(InputName(context, 0), records.shape(), row); },
           [&] {
             for (; row < first + RowCount(own); ++row, beat(fields)) {
               if (std::ssize(strings[row]) > kLongestRecord) {
                 Fail(ErrorKind::kLimit, "it has {} bytes; the limit is {}", strings[row].size(),
                      kLongestRecord);
               }
               parse(row, strings[row]);
             }
           });
  };
  ForEachRowRange(context, OffsetsOf(records), parse_range, kParseCost);
}

/// An output that is filled by way of `elements`, which for strings are views.
class ParsedColumn {
 public:
  ParsedColumn() = default;
  ParsedColumn(KernelContext& context, OutputId output, Shape shape)
      : output_(output), shape_(std::move(shape)), dtype_(context.output_dtype(output)) {
    elements_ = dtype_ == DType::kString ? context.Scratch<std::string_view>(shape_.size()).data()
                                         : context.AllocateOutput(output, shape_).mutable_data();
  }

  DType dtype() const { return dtype_; }
  template <class T>
  T* elements() const {
    return static_cast<T*>(elements_);
  }
  /// Once all are written.
  void Finish(KernelContext& context) const {
    if (dtype_ != DType::kString) return;
    SetStrings(context, output_, shape_,
               {elements<std::string_view>(), static_cast<size_t>(shape_.size())});
  }

 private:
  OutputId output_ = 0;
  Shape shape_;
  DType dtype_ = DType::kString;
  void* elements_ = nullptr;
};

/// As `Dispatch`, with `std::string_view` for strings.
template <DTypeSet kNumbers, class Function>
void DispatchParsed(DType dtype, const Function& function) {
  if (dtype == DType::kString) return function.template operator()<std::string_view>();
  Dispatch<kNumbers>(dtype, function);
}

template <class T>
T ElementAt(const Tensor& tensor, int64_t i) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return Strings(tensor)[i];
  } else {
    return Data<T>(tensor)[i];
  }
}

}  // namespace sporadic::cpu
