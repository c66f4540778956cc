#include "formats/edges.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <array>

#include "formats/cells.h"
#include "formats/formats.h"
#include "limits_in_force.h"

namespace sporadic {
namespace {

/// Columns go by position, so a header must not show an id before the ends of each edge.
void ExpectEndsFirst(const Record& header) {
  constexpr std::array kTargets{"target", "to", "dst", "dest", "destination"};
  if (header.size() == 3 && std::ranges::count(kTargets, Lowercase(Trimmed(header[2].text))) > 0)
    Fail("column 3 is {}, but would be read as the value; put the ends of an edge first",
         Excerpt(header[2].text));
}

/// Our own first line, without which the last rows and columns would be lost if they were empty.
constexpr std::string_view kShapeComment = "# sporadic shape:";
constexpr std::array<std::string_view, 2> kEnds{"row", "column"};

/// Checks ids against a shape, and finds its unknown dims.
class Extent {
 public:
  explicit Extent(const Shape& declared)
      : declared_(declared.has_rank() ? declared : Shape::Unknown(2)) {
    if (declared_.rank() != 2) Fail("an edge list is a matrix; expected {}", declared);
  }

  int64_t Admit(int axis, int64_t id) {
    const int64_t size = declared_[axis] == kUnknown ? INT64_MAX : declared_[axis];
    if (id < 0) Fail("the {} {} is negative; ids count from 0", kEnds[axis], id);
    if (id >= size) Fail("the {} {} is outside [0, {}); ids count from 0", kEnds[axis], id, size);
    needed_[axis] = std::max(needed_[axis], id + 1);
    return id;
  }

  Shape shape() const {
    const int64_t side = std::ranges::max(needed_);
    if (declared_ == Shape::Unknown(2)) return {side, side};
    return {std::max(declared_[0], needed_[0]), std::max(declared_[1], needed_[1])};
  }

 private:
  Shape declared_;
  std::array<int64_t, 2> needed_{};
};

/// One large id asks for any amount of memory. This tries it without touching it.
void ExpectRoomFor(const Shape& shape, Layout layout, DType dtype) {
  if (layout == Layout::kCoo) return;
  const auto place = [&] {
    return fmt::format("its ids, as rows and columns, make a {} matrix of shape {}", layout, shape);
  };
  const bool is_dense = layout == Layout::kDense;
  constexpr int64_t kBytesOfCsrRow = 12;  // indptr is made as int64, and then as int32.
  Within(place, [&] {
    int64_t bytes = is_dense ? SizeOf(dtype) : kBytesOfCsrRow;
    if (__builtin_mul_overflow(bytes, shape[0], &bytes) ||
        __builtin_mul_overflow(bytes, is_dense ? shape[1] : 1, &bytes)) {
      Fail(ErrorKind::kLimit, "it has more bytes than int64 can count");
    }
    const Allowance trial(LimitsInForce::Current().memory);
    HostMemory().Allocate(bytes);
  });
}

CooTensor MatrixOfEdges(Tensor indices, Tensor values, const Extent& extent,
                        const PartialSpec& wanted) {
  const Shape shape = extent.shape();
  ExpectRoomFor(shape, wanted.layout.value_or(Layout::kCoo), values.dtype());
  return {std::move(indices), std::move(values), Tensor::Of<int64_t>({shape[0], shape[1]})};
}

Tensor UnitWeights(DType dtype, int64_t count) {
  if (dtype == DType::kString) Fail("an edge list holds numbers; expected string");
  Tensor ones = Tensor::Uninitialized(dtype, {count});
  Dispatch<kFixedSizeDTypes>(dtype, [&]<class T>() {
    std::ranges::fill(ones.mutable_values<T>(), FromNumber<T>(int64_t{1}));
  });
  return ones;
}

/// What follows the first cell: a comma, a semicolon, or else blanks.
char SeparatorOfEdge(std::string_view line) {
  const size_t at = line.find_first_not_of(" \t", line.find_first_of(" \t,;"));
  return at != std::string_view::npos && (line[at] == ',' || line[at] == ';') ? line[at] : kBlanks;
}

/// Calls `visit` with the two or three cells of each edge. A refusal gets the line.
void ForEachEdge(std::string_view text, std::optional<bool> has_header,
                 const std::function<void(const Record&)>& visit) {
  Lines lines(text);
  Record record;
  std::optional<char> separator;  // One for all edges, so that 0,5 among blanks is not two cells.
  const auto take = [&](std::string_view line) {
    if (has_header == true) return void(has_header = false);
    const char own = separator.value_or(SeparatorOfEdge(line));
    TakeRecord(line, own, record);
    if (!std::exchange(has_header, false) && AreNames(record)) return ExpectEndsFirst(record);
    if (record.size() != 2 && record.size() != 3) {
      Fail("the number of cells is {}; expected a row, a column and an optional value{}",
           record.size(), own == ',' && record.size() == 4 ? ", without a decimal comma" : "");
    }
    separator = own;
    visit(record);
  };
  Within([&] { return lines.Place(); },
         [&] {
           while (const auto line = lines.Next()) {
             const auto* comment =
                 std::ranges::find_if(*line, [](char at) { return at == '#' || at == '%'; });
             const std::string_view edge = Trimmed({line->begin(), comment});
             if (!edge.empty()) take(edge);
           }
         });
}

/// The shape that the file states, or else the `declared` one.
Shape ShapeOfEdges(std::string_view text, const Shape& declared) {
  if (!text.starts_with(kShapeComment)) return declared;
  return Within("line 1", [&] {
    Fields dims(Lines(text.substr(kShapeComment.size())).Next().value_or(""));
    Shape shape{ParseElement<int64_t>(dims, "the number of rows"),
                ParseElement<int64_t>(dims, "the number of columns")};
    dims.ExpectEnd();
    if (shape[0] < 0 || shape[1] < 0) Fail("a dim is negative");
    return shape;
  });
}

AnyTensor ReadEdges(Source& source, const TensorName& name, const PartialSpec& wanted) {
  const std::string text = ReadCellText(source);
  if (text.starts_with("%%MatrixMarket")) {
    Fail("it is a Matrix Market file, which counts from 1; read it as .mtx");
  }
  Extent extent(ShapeOfEdges(text, wanted.shape));
  int64_t count = 0;
  DTypeFinder finder;
  ForEachEdge(text, name.has_header, [&](const Record& edge) {
    ++count;
    if (!wanted.dtype && edge.size() == 3) finder.Show(edge[2]);
  });
  // A word among the values is refused below, with its line.
  const DType found = finder.Found().value_or(DType::kFloat32);
  const DType dtype = wanted.dtype.value_or(found == DType::kString ? DType::kFloat64 : found);

  Tensor indices = Tensor::Uninitialized(DType::kInt64, {count, 2});
  Tensor values = UnitWeights(dtype, count);
  int64_t* id = indices.mutable_values<int64_t>().data();
  void* const weights = values.mutable_data();
  const StoreCell store = CellStorer(dtype);
  int64_t entry = 0;
  ForEachEdge(text, name.has_header, [&](const Record& edge) {
    for (const int axis : {0, 1}) *id++ = extent.Admit(axis, ParseCell<int64_t>(edge[axis]));
    if (edge.size() == 3) store(weights, entry, edge[2]);
    ++entry;
  });
  return MatrixOfEdges(indices, values, extent, wanted);
}

void WriteEdges(const Sink& sink, const AnyTensor& tensor) {
  const TensorSpec spec = SpecOf(tensor);
  if (spec.shape.rank() != 2) Fail("an edge list cannot hold the shape {}", spec.shape);
  if (spec.dtype == DType::kString || dtypes::kComplex.contains(spec.dtype)) {
    Fail("an edge list cannot hold {} values; use .npz", spec.dtype);
  }
  const CooTensor coo = ToCoo(tensor);
  std::string text = fmt::format("{} {} {}\n", kShapeComment, spec.shape[0], spec.shape[1]);
  Dispatch<kFixedSizeDTypes>(spec.dtype, [&]<class T>() {
    for (int64_t k = 0; k < coo.values.size(); ++k) {
      text += fmt::format("{}\t{}\t", coo.indices.integer(2 * k), coo.indices.integer(2 * k + 1));
      AppendElement(text, coo.values.values<T>()[k]);
      text += '\n';
    }
  });
  sink(text);
}

}  // namespace

CooTensor EdgesOfArray(const AnyTensor& array, const PartialSpec& wanted) {
  if (const TensorSpec spec = SpecOf(array);
      spec.layout != Layout::kDense || !Shape{2, kUnknown}.Admits(spec.shape)) {
    Fail("got {}; expected edges of shape [2, E]: their rows, and then their columns", spec);
  }
  const Tensor ends = ConvertDType(std::get<Tensor>(array), DType::kInt64);
  const int64_t count = ends.dim(1);
  Extent extent(wanted.shape);
  Tensor indices = Tensor::Uninitialized(DType::kInt64, {count, 2});
  int64_t* id = indices.mutable_values<int64_t>().data();
  int64_t edge = 0;
  Within([&] { return fmt::format("edge {}", edge); },
         [&] {
           for (; edge < count; ++edge) {
             for (const int axis : {0, 1})
               *id++ = extent.Admit(axis, ends.integer(axis * count + edge));
           }
         });
  return MatrixOfEdges(indices, UnitWeights(wanted.dtype.value_or(DType::kFloat32), count), extent,
                       wanted);
}

constinit const TensorFormat kEdgesFormat{
    .extension = ".edges", .is_text = true, .read = ReadEdges, .write = WriteEdges};

}  // namespace sporadic
