#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/string_writer.h>

#include "file.h"
#include "formats/formats.h"
#include "number.h"

namespace sporadic {
namespace {

/// A string is its whole line, even a blank one.
Tensor ParseStrings(std::string_view text) {
  int64_t count = 0;
  int64_t bytes = 0;
  for (Lines lines(text); const auto line = lines.Next(); ++count) {
    if (!IsText(*line)) {
      Fail("{}: {} is not UTF-8 text; save the file as UTF-8", lines.Place(), Excerpt(*line));
    }
    bytes += std::ssize(*line);
  }
  StringWriter strings({count}, bytes);
  int64_t i = 0;
  for (Lines lines(text); const auto line = lines.Next();) strings.Set(i++, *line);
  return std::move(strings).Finish();
}

/// Blanks and blank lines around numbers are skipped.
template <class T>
Tensor ParseNumbers(std::string_view text) {
  Lines lines(text);
  std::vector<T> values;
  Within([&] { return lines.Place(); },
         [&] {
           while (const auto line = lines.Next()) {
             if (Fields fields(*line); !fields.empty()) {
               values.push_back(ParseElement<T>(fields));
               fields.ExpectEnd();
             }
           }
         });
  return Tensor::Of(values);
}

AnyTensor ReadTxt(Source& source, const TensorName& /*name*/, const PartialSpec& wanted) {
  const std::string text = ReadText(source);
  const DType dtype = wanted.dtype.value_or(DType::kString);
  const Tensor vector =
      dtype == DType::kString
          ? ParseStrings(text)
          : Dispatch<kFixedSizeDTypes>(dtype, [&]<class T>() { return ParseNumbers<T>(text); });
  return wanted.shape.rank() == 0 && vector.size() == 1 ? vector.Reshape({}) : vector;
}

void AppendLine(std::string& text, std::string_view line, int64_t i) {
  if (!IsText(line) || line.find_first_of("\r\n") != std::string_view::npos ||
      (i == 0 && StartsWithByteOrderMark(line))) {
    Fail("element {}, {}, would not read back as one line of text; use .json", i, Excerpt(line));
  }
  text += line;
}

void WriteTxt(const Sink& sink, const AnyTensor& tensor) {
  if (const Shape shape = SpecOf(tensor).shape; shape.rank() > 1) {
    Fail("a .txt file holds a vector, not the shape {}", shape);
  }
  const Tensor dense = ToDense(tensor);
  std::string text;
  Dispatch<dtypes::kAll>(dense.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < dense.size(); ++i) {
      if constexpr (std::is_same_v<T, std::string>) {
        AppendLine(text, dense.string(i), i);
      } else {
        AppendElement(text, dense.values<T>()[i]);
      }
      text += '\n';
    }
  });
  sink(text);
}

}  // namespace

constinit const TensorFormat kTxtFormat{
    .extension = ".txt", .is_text = true, .read = ReadTxt, .write = WriteTxt};

}  // namespace sporadic
