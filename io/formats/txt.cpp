#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include "file.h"
#include "formats/formats.h"
#include "number.h"

namespace sporadic {
namespace {

/// UTF-16 without a byte-order mark may be valid UTF-8, but has zero bytes.
bool IsText(std::string_view line) {
  thread_local Transcoder from_utf8("UTF-8", "UTF-32LE");
  return line.find('\0') == std::string_view::npos && from_utf8(line).has_value();
}

/// A string is its whole line, even a blank one. Blanks and blank lines around numbers are skipped.
template <class T>
Tensor ParseLines(std::string_view text) {
  Lines lines(text);
  std::vector<T> values;
  Within([&] { return lines.Place(); },
         [&] {
           while (const auto line = lines.Next()) {
             if constexpr (std::is_same_v<T, std::string>) {
               if (!IsText(*line))
                 Fail("{} is not UTF-8 text; save the file as UTF-8", Excerpt(*line));
               values.emplace_back(*line);
             } else if (Fields fields(*line); !fields.empty()) {
               values.push_back(ParseElement<T>(fields));
               fields.ExpectEnd();
             }
           }
         });
  return Tensor::Of(values);
}

AnyTensor ReadTxt(const std::filesystem::path& path, const Wanted& wanted) {
  const std::string text = ReadText(path);
  const Tensor vector = Dispatch<dtypes::kAll>(wanted.dtype.value_or(DType::kString),
                                               [&]<class T>() { return ParseLines<T>(text); });
  return wanted.shape.rank() == 0 && vector.size() == 1 ? vector.Reshape({}) : vector;
}

void AppendLine(std::string& text, std::string_view line, int64_t i) {
  if (!IsText(line) || line.find_first_of("\r\n") != std::string_view::npos ||
      (i == 0 && StartsWithByteOrderMark(line))) {
    Fail("element {}, {}, would not read back as one line of text; use .json", i, Excerpt(line));
  }
  text += line;
}

void WriteTxt(const std::filesystem::path& path, const AnyTensor& tensor) {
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
  WriteBytes(path, {text});
}

}  // namespace

constinit const TensorFormat kTxtFormat{".txt", ReadTxt, WriteTxt};

}  // namespace sporadic
