#include "scoring/row_stream.h"

#include <sporadic/internal/message.h>

#include "file.h"
#include "formats/cells.h"
#include "formats/table.h"

namespace sporadic {
namespace {

constexpr size_t kStreamBlock = 1 << 20;
constexpr size_t kLongestRow = 64 << 20;
constexpr size_t kLongestBatch = 16 << 20;

bool IsBlankLine(std::string_view line) { return line.find_first_not_of(" \r\n") == line.npos; }

}  // namespace

RowStream::RowStream(const std::filesystem::path& path)
    : file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) FailWithErrno("open it");
  std::error_code has_no_size;
  size_ = std::filesystem::file_size(path, has_no_size);
  gzbuffer(file_.get(), kStreamBlock / 8);
  Refill();
  if (buffer_.starts_with("BZh") && HasExtension(path, ".bz2"))
    Fail("it is compressed with bzip2; unpack it, or use gzip");
  buffer_ = ReadText(*OpenBytes(std::move(buffer_)));

  const Table start(buffer_, std::nullopt);
  separator_ = start.separator();
  if (start.states_separator()) Drop(Peek());
  SkipBlankLines();
  header_line_ = line_;
  const std::string_view first = Peek();
  if (first.find('\0') != first.npos) Fail("its header has a zero byte; save it as CSV, in UTF-8");
  std::string_view rest = first;
  Record names;
  Within(fmt::format("line {}", line_), [&] { TakeRecord(rest, separator_, names); });
  for (const Cell& name : names) header_.push_back(Unquoted(name));
  Drop(first);
}

double RowStream::share() const {
  const auto read = static_cast<double>(gzoffset(file_.get()));
  return size_ > 0 && read > 0 ? read / static_cast<double>(size_) : 0;
}

RowText RowStream::Take(int64_t count) {
  RowText rows;
  while (std::ssize(rows.lines) < count && rows.text.size() < kLongestBatch) {
    // Between the rows of a single column, a blank line is an empty field.
    if (const int64_t blanks = SkipBlankLines(); header_.size() == 1) blanks_ += blanks;
    const std::string_view record = Peek();
    if (record.empty()) break;
    rows.lines.push_back(line_ - blanks_);
    if (blanks_ > 0) {
      rows.text += "\"\"\n";
      --blanks_;
    } else {
      rows.text += record;
      Drop(record);
    }
  }
  return rows;
}

std::string_view RowStream::Peek() {
  for (;; Refill()) {
    const std::string_view rest = std::string_view(buffer_).substr(next_);
    // One that reaches the buffer's end may go on, if only with the LF of a CRLF.
    if (const size_t length = RecordLength(rest, separator_); length < rest.size() || is_at_end_) {
      return rest.substr(0, length);
    }
    if (rest.size() > kLongestRow) {
      Fail(ErrorKind::kLimit,
           "line {}: the row is longer than {} bytes; is a quotation mark not closed?", line_,
           kLongestRow);
    }
  }
}

void RowStream::Drop(std::string_view record) {
  next_ += record.size();
  if (record.find('"') == record.npos) {
    ++line_;
  } else {
    for (Lines lines(record); lines.Next();) ++line_;
  }
}

int64_t RowStream::SkipBlankLines() {
  const int64_t first = line_;
  while (next_ == buffer_.size() || IsBlankLine({&buffer_[next_], 1})) {
    const std::string_view record = Peek();
    if (record.empty() || !IsBlankLine(record)) break;
    // In a single column, spaces are a field.
    if (header_.size() == 1 && record[0] == ' ') break;
    Drop(record);
  }
  return line_ - first;
}

void RowStream::Refill() {
  buffer_.erase(0, std::exchange(next_, 0));
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kStreamBlock);
  const int count = gzread(file_.get(), &buffer_[kept], kStreamBlock);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) FailWithErrno("read it");
  if (status != Z_OK) Fail("its gzip data is damaged or cut short");
  buffer_.resize(kept + count);
  is_at_end_ = count == 0;
}

}  // namespace sporadic
