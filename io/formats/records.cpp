#include "formats/records.h"

#include <sporadic/internal/message.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>

// By Boost.Spirit. Of the CSV libraries, libcsv is under the LGPL, so a wheel could not carry it;
// fast-cpp-csv-parser fixes the columns at compile time; and Boost.Tokenizer knows no "".

namespace sporadic {
namespace {

namespace x3 = boost::spirit::x3;

template <class Separator>
bool ParseRecord(const char*& at, const char* end, const Separator& separator, Record& record) {
  const auto keep = [&](bool is_quoted) {
    return [&record, is_quoted](auto& context) {
      record.push_back({{x3::_attr(context).begin(), x3::_attr(context).end()}, is_quoted});
    };
  };
  const auto padding = *(x3::lit(' ') - separator);
  const auto opening = padding >> '"';
  const auto quoted = opening >> x3::raw[*(~x3::lit('"') | "\"\"")][keep(true)] >> '"' >> padding;
  const auto plain = !opening >> x3::raw[*(x3::char_ - separator - x3::eol)][keep(false)];
  return x3::parse(at, end, (quoted | plain) % separator >> (x3::eol | x3::eoi));
}

}  // namespace

void TakeRecord(std::string_view& text, char separator, Record& record) {
  record.clear();
  const char* at = text.data();
  const char* const end = at + text.size();
  if (separator == kBlanks ? !ParseRecord(at, end, +(x3::lit(' ') | '\t'), record)
                           : !ParseRecord(at, end, x3::lit(separator), record)) {
    Fail("a quotation mark is not closed, or text follows the closing one");
  }
  text = {at, end};
}

std::string Unquoted(const Cell& cell) {
  const std::string text(cell.text);
  return cell.is_quoted ? boost::replace_all_copy(text, "\"\"", "\"") : text;
}

std::string Quoted(std::string_view text) {
  return '"' + boost::replace_all_copy(std::string(text), "\"", "\"\"") + '"';
}

}  // namespace sporadic
