#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>

#include "file.h"
#include "formats/formats.h"
#include "number.h"

namespace sporadic {
namespace {

enum class Symmetry : uint8_t { kGeneral, kSymmetric, kSkew, kHermitian };

struct MtxHeader {
  bool is_vector = false;
  bool is_array = false;
  std::string field;
  Symmetry symmetry = Symmetry::kGeneral;
  int64_t rows = 0;
  int64_t columns = 1;
  int64_t entries = 0;  // As many as the file lists.
};

/// The next line that is neither blank nor a comment.
std::optional<Fields> NextRecord(Lines& lines) {
  while (const auto line = lines.Next()) {
    if (const Fields fields(*line); !fields.empty() && !fields.starts_with('%')) return fields;
  }
  return std::nullopt;
}

size_t ParseWord(Fields& fields, const std::string& kind, const std::vector<std::string>& words) {
  return PlaceAmong(kind, Lowercase(fields.Next("the banner's " + kind)), words);
}

MtxHeader ParseBanner(Lines& lines) {
  Fields banner("");
  while (banner.empty()) banner = Fields(lines.Next().value_or("end"));
  if (const std::string start = Lowercase(banner.Next(""));
      start != "%%matrixmarket" && start != "%matrixmarket") {
    Fail("expected a banner such as \"%%MatrixMarket matrix coordinate real general\"");
  }
  const std::vector<std::string> fields{
      "real", "float", "double", "complex", "integer", "unsigned-integer", "pattern"};
  MtxHeader header{
      .is_vector = ParseWord(banner, "object", {"matrix", "vector"}) == 1,
      .is_array = ParseWord(banner, "format", {"coordinate", "array"}) == 1,
      .field = fields[ParseWord(banner, "field", fields)],
      .symmetry = static_cast<Symmetry>(
          ParseWord(banner, "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}))};
  if (header.is_array && header.field == "pattern") Fail("an array cannot be a pattern");
  return header;
}

int64_t ParseSize(Fields& fields, std::string_view what) {
  const auto size = ParseElement<int64_t>(fields, what);
  if (size < 0) Fail("{} is negative", what);
  return size;
}

MtxHeader ParseHeader(Lines& lines) {
  MtxHeader header = ParseBanner(lines);
  Fields sizes = NextRecord(lines).value_or(Fields(""));
  header.rows = ParseSize(sizes, "the number of rows");
  if (!header.is_vector) header.columns = ParseSize(sizes, "the number of columns");
  if (header.symmetry != Symmetry::kGeneral && header.rows != header.columns) {
    Fail("a matrix of {} by {} cannot have a symmetry", header.rows, header.columns);
  }
  if (!header.is_array) {
    header.entries = ParseSize(sizes, "the number of entries");
  } else if (const int64_t all = Shape{header.rows, header.columns}.size();
             header.symmetry == Symmetry::kGeneral) {
    header.entries = all;
  } else {
    header.entries =
        (all - header.rows) / 2 + (header.symmetry == Symmetry::kSkew ? 0 : header.rows);
  }
  sizes.ExpectEnd();
  return header;
}

template <class T>
T ParseField(std::string_view field) {
  return FromNumber<T>(ParseNumber(field, DTypeOf<T>()));
}

int64_t ParseIndex(Fields& fields, std::string_view what, int64_t size) {
  const auto index = ParseField<int64_t>(fields.NextBeforeSign(what));
  if (index < 1 || index > size) Fail("{}, {}, is outside [1, {}]", what, index, size);
  return index - 1;
}

/// SciPy ignores all that follows an entry's last number. This drops only what cannot be part of
/// the number: a comment, a separator, or the suffix of a literal. SciPy reads 1,5 as 1.
std::string_view LastNumber(Fields& fields, std::string_view what) {
  std::string_view field = fields.Next(what);
  field = field.substr(0, field.find_first_of("%#", 1));
  const size_t last = field.find_last_not_of(",;fFij");
  return last != std::string_view::npos && EndsNumber(field[last]) ? field.substr(0, last + 1)
                                                                   : field;
}

template <class T>
T ParseValue(Fields& fields) {
  if constexpr (ComplexElement<T>) {
    return {ParseField<double>(fields.NextBeforeSign("the real part")),
            ParseField<double>(LastNumber(fields, "the imaginary part"))};
  } else {
    return ParseField<T>(LastNumber(fields, "the value"));
  }
}

/// The value across the diagonal.
template <class T>
T Mirror(T value, Symmetry symmetry) {
  if constexpr (ComplexElement<T>) {
    if (symmetry == Symmetry::kHermitian) return std::conj(value);
  }
  if (symmetry != Symmetry::kSkew) return value;
  if constexpr (std::is_integral_v<T>) {
    T negated = 0;
    if (__builtin_sub_overflow(0, value, &negated)) {
      Fail("minus {} does not fit {}", value, DTypeOf<T>());
    }
    return negated;
  } else {
    return -value;
  }
}

/// Calls `place(row, column, value)` for each listed entry, and for its mirror image.
template <class T, class Place>
void ParseEntries(Lines& lines, const MtxHeader& header, const Place& place) {
  const bool is_pattern = header.field == "pattern";
  // An array runs down each column, from the diagonal if it has a symmetry.
  const auto top_of = [&](int64_t column) {
    return header.symmetry == Symmetry::kGeneral
               ? 0
               : column + (header.symmetry == Symmetry::kSkew ? 1 : 0);
  };
  int64_t row = top_of(0);
  int64_t column = 0;
  for (int64_t entry = 0; entry < header.entries; ++entry) {
    std::optional<Fields> fields = NextRecord(lines);
    if (!fields) Fail("the file ends after {} of its {} entries", entry, header.entries);
    if (!header.is_array) {
      row = ParseIndex(*fields, "the row", header.rows);
      if (!header.is_vector) column = ParseIndex(*fields, "the column", header.columns);
    }
    const T value = is_pattern ? T{1} : ParseValue<T>(*fields);
    // After coordinates, further fields may hold weights or times, which SciPy ignores too.
    if (header.is_array && !fields->starts_with('%')) fields->ExpectEnd();
    place(row, column, value);
    if (header.symmetry != Symmetry::kGeneral && row != column) {
      place(column, row, Mirror(value, header.symmetry));
    }
    if (header.is_array && ++row == header.rows) row = top_of(++column);
  }
  if (NextRecord(lines)) {
    Fail("there are more entries than the {} that the size line states", header.entries);
  }
}

/// `indices` has the row and column of each listed entry and, off the diagonal, of its mirror
/// image next. If that is listed too, the two would add up.
void ExpectNoMirrorListed(const std::vector<int64_t>& indices) {
  std::vector<std::pair<int64_t, int64_t>> below;
  std::vector<std::pair<int64_t, int64_t>> above;
  for (size_t i = 0; i < indices.size(); i += indices[i] == indices[i + 1] ? 2 : 4) {
    if (indices[i] > indices[i + 1]) below.emplace_back(indices[i], indices[i + 1]);
    if (indices[i] < indices[i + 1]) above.emplace_back(indices[i], indices[i + 1]);
  }
  if (below.empty()) return;
  std::ranges::sort(above);
  for (const auto& [row, column] : below) {
    if (std::ranges::binary_search(above, std::pair(column, row))) {
      Fail("both ({0}, {1}) and ({1}, {0}) are listed; list one, or make the symmetry general",
           row + 1, column + 1);
    }
  }
}

template <class T>
AnyTensor ParseBody(Lines& lines, const MtxHeader& header, const Shape& shape) {
  if (header.is_array) {
    Tensor dense = Tensor::Zeros(DTypeOf<T>(), shape);
    const std::span<T> elements = dense.mutable_values<T>();
    ParseEntries<T>(lines, header, [&](int64_t row, int64_t column, T value) {
      elements[row * header.columns + column] = value;
    });
    return dense;
  }
  std::vector<int64_t> indices;
  std::vector<T> values;
  ParseEntries<T>(lines, header, [&](int64_t row, int64_t column, T value) {
    indices.push_back(row);
    if (shape.rank() == 2) indices.push_back(column);
    values.push_back(value);
  });
  if (header.symmetry != Symmetry::kGeneral && shape.rank() == 2) ExpectNoMirrorListed(indices);
  return CooTensor{Tensor::Of(indices, {std::ssize(values), shape.rank()}), Tensor::Of(values),
                   Tensor::Of<int64_t>({shape.begin(), shape.end()})};
}

/// Integers that are wanted as integers must not pass through a float, whatever the banner says.
DType StorageOf(const MtxHeader& header, const PartialSpec& wanted) {
  if (header.field == "complex") return DType::kComplex128;
  if (header.field == "unsigned-integer" || wanted.dtype == DType::kUInt64) return DType::kUInt64;
  const bool wants_integers = wanted.dtype && dtypes::kInteger.contains(*wanted.dtype);
  return header.field == "integer" || wants_integers ? DType::kInt64 : DType::kFloat64;
}

AnyTensor ReadMtx(Source& source, const TensorName& /*name*/, const PartialSpec& wanted) {
  const std::string text = ReadText(source);
  Lines lines(text);
  return Within(
      [&] { return lines.Place(); },
      [&]() -> AnyTensor {
        const MtxHeader header = ParseHeader(lines);
        if (header.is_array && header.entries > std::ssize(text)) {
          Fail("the file is too short for its {} entries", header.entries);
        }
        const bool is_vector =
            header.is_vector || (header.columns == 1 && wanted.shape.rank() == 1);
        const Shape shape = is_vector ? Shape{header.rows} : Shape{header.rows, header.columns};
        constexpr DTypeSet kStored =
            DType::kInt64 | DType::kUInt64 | DType::kFloat64 | DType::kComplex128;
        AnyTensor body = Dispatch<kStored>(StorageOf(header, wanted), [&]<class T>() {
          return ParseBody<T>(lines, header, shape);
        });
        // An array stores its zeros, and stored zeros are kept.
        const bool wants_sparse = wanted.layout.value_or(Layout::kDense) != Layout::kDense;
        return header.is_array && wants_sparse ? EveryElement(std::get<Tensor>(body)) : body;
      });
}

std::string_view FieldOf(DType dtype) {
  if (dtype == DType::kString) Fail("a Matrix Market file cannot hold strings");
  if (dtype == DType::kUInt64) return "unsigned-integer";
  if (dtypes::kComplex.contains(dtype)) return "complex";
  return dtypes::kFloat.contains(dtype) ? "real" : "integer";
}

void WriteMtx(const Sink& sink, const AnyTensor& tensor) {
  const TensorSpec spec = SpecOf(tensor);
  const int64_t rank = spec.shape.rank();
  if (rank != 1 && rank != 2) Fail("a Matrix Market file cannot hold the shape {}", spec.shape);
  const int64_t rows = spec.shape[0];
  const int64_t columns = rank == 2 ? spec.shape[1] : 1;
  const bool is_array = spec.layout == Layout::kDense;
  const CooTensor coo = is_array ? CooTensor{{}, std::get<Tensor>(tensor), {}} : ToCoo(tensor);

  std::string text =
      fmt::format("%%MatrixMarket matrix {} {} general\n{} {}", is_array ? "array" : "coordinate",
                  FieldOf(spec.dtype), rows, columns);
  text += is_array ? "\n" : fmt::format(" {}\n", coo.values.size());
  Dispatch<kFixedSizeDTypes>(spec.dtype, [&]<class T>() {
    const std::span<const T> values = coo.values.values<T>();
    for (int64_t k = 0; k < std::ssize(values); ++k) {
      if (!is_array) {
        text += fmt::format("{} {} ", coo.indices.integer(k * rank) + 1,
                            rank == 2 ? coo.indices.integer(k * rank + 1) + 1 : 1);
      }
      AppendElement(text, values[is_array ? k % rows * columns + k / rows : k]);
      text += '\n';
    }
  });
  sink(text);
}

}  // namespace

constinit const TensorFormat kMtxFormat{
    .extension = ".mtx", .is_text = true, .read = ReadMtx, .write = WriteMtx};

}  // namespace sporadic
