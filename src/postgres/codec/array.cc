#include "postgres/codec/array.h"

#include <algorithm>

namespace tailrace::postgres {
namespace {

constexpr Misfit kShiftedBounds{"an array that does not start at index 1"};

[[noreturn]] void FailBadArray() { FailMalformed("an unreadable array"); }

char TakeCharacter(std::string_view& rest) {
  if (rest.empty()) FailBadArray();
  const char first = rest.front();
  rest.remove_prefix(1);
  return first;
}

}  // namespace

void ArrayElements::Clear() {
  cells_.clear();
  unescaped_.clear();
}

ArrayShape ArrayElements::AppendBinary(std::string_view bytes) {
  ByteReader reader(bytes);
  ArrayShape shape{.dimensions = reader.Read<int32_t>()};
  if (shape.dimensions < 0 || shape.dimensions > ArrayShape::kMaxDimensions) FailBadArray();
  reader.Take(8);  // Whether there are NULLs, and the element type.
  int64_t count = shape.dimensions > 0 ? 1 : 0;
  for (int32_t& length : std::span(shape.lengths).first(shape.dimensions)) {
    length = reader.Read<int32_t>();
    count *= length;
    if (count <= 0 || count > std::ssize(bytes)) FailBadArray();
    if (reader.Read<int32_t>() != 1) Refuse(kShiftedBounds);
  }
  while (count-- > 0) cells_.push_back(ReadSizedCell(reader));
  return shape;
}

ArrayShape ArrayElements::AppendText(std::string_view text, char delimiter) {
  if (text.starts_with('[')) Refuse(kShiftedBounds);
  ArrayShape shape;
  if (text == "{}") return shape;
  shape.dimensions = static_cast<int>(std::min(text.find_first_not_of('{'), text.size()));
  if (shape.dimensions == 0 || shape.dimensions > ArrayShape::kMaxDimensions) FailBadArray();
  TakeTextLevel(text, delimiter, 0, shape);
  if (!text.empty()) FailBadArray();
  return shape;
}

void ArrayElements::TakeTextLevel(std::string_view& rest, char delimiter, int level,
                                  ArrayShape& shape) {
  if (TakeCharacter(rest) != '{') FailBadArray();
  int32_t length = 0;
  char next = delimiter;
  for (; next == delimiter; next = TakeCharacter(rest), ++length) {
    if (level + 1 < shape.dimensions) {
      TakeTextLevel(rest, delimiter, level + 1, shape);
    } else {
      cells_.push_back(TakeTextElement(rest, delimiter));
    }
  }
  int32_t& expected = shape.lengths.at(level);
  if (next != '}' || (expected != 0 && expected != length)) FailBadArray();
  expected = length;
}

Cell ArrayElements::TakeTextElement(std::string_view& rest, char delimiter) {
  if (!rest.starts_with('"')) {
    const std::array<char, 2> ends{delimiter, '}'};
    const std::string_view word = rest.substr(0, rest.find_first_of(ends.data(), 0, ends.size()));
    rest.remove_prefix(word.size());
    return word == "NULL" ? Cell{} : Cell::Of(word);
  }
  rest.remove_prefix(1);
  std::string& element = unescaped_.emplace_back();
  for (char next = TakeCharacter(rest); next != '"'; next = TakeCharacter(rest)) {
    element += next == '\\' ? TakeCharacter(rest) : next;
  }
  return Cell::Of(element);
}

}  // namespace tailrace::postgres
