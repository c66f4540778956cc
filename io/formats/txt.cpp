#include <sporadic/internal/message.h>

#include "file.h"
#include "formats/formats.h"
#include "number.h"

namespace sporadic {
namespace {

/// A string is its whole line, even a blank one. Blanks and blank lines around numbers are skipped.
template <class T>
Tensor ParseLines(std::string_view text) {
  Lines lines(text);
  std::vector<T> values;
  Within([&] { return lines.Place(); },
         [&] {
           while (const auto line = lines.Next()) {
             if constexpr (std::is_same_v<T, std::string>) {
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
  if (line.find_first_of("\r\n") != std::string_view::npos ||
      (i == 0 && StartsWithByteOrderMark(line))) {
    Fail("element {}, {}, would not read back as one line; use .json", i, Excerpt(line));
  }
  text += line;
}

void WriteTxt(const std::filesystem::path& path, const AnyTensor& tensor) {
  const Tensor dense = ToDense(tensor);
  if (dense.rank() > 1) Fail("a .txt file holds a vector, not the shape {}", dense.shape());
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
