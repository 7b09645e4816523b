#include "state/sort_key.h"

#include <algorithm>
#include <span>

#include "core/bytes.h"
#include "core/schema.h"

namespace tailrace {
namespace {

using namespace std::string_view_literals;  // NOLINT(*-using-namespace)

constexpr char kPresent = 1;
constexpr char kSignBit = '\x80';
constexpr std::string_view kNul = "\0"sv;
constexpr std::string_view kEscapedNul = "\0\1"sv;
constexpr std::string_view kEnd = "\0\0"sv;

void Invert(std::span<char> bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~byte);
}

void FlipSign(char& top) { top = static_cast<char>(top ^ kSignBit); }

bool HasSign(char top) { return (top & kSignBit) != 0; }

}  // namespace

SortKeyCodec::SortKeyCodec(const DataType& type, bool descending, bool nulls_first)
    : descending_(descending), nulls_first_(nulls_first) {
  const TypeFamily family = FamilyOf(type);
  if (family == TypeFamily::kFloat) form_ = Form::kFloat;
  if (family == TypeFamily::kText || family == TypeFamily::kBinary) form_ = Form::kBytes;
  if (type.id() == DataType::Id::kFixedSizeBinary) form_ = Form::kFixedBytes;
}

void SortKeyCodec::AppendKey(std::string_view value, std::string& key) const {
  if (value.front() != kPresent) {
    key.push_back(nulls_first_ ? kPresent - 1 : kPresent + 1);
    return;
  }
  value.remove_prefix(1);
  key.push_back(kPresent);
  const size_t start = key.size();
  if (form_ == Form::kBytes) {
    value.remove_prefix(sizeof(uint32_t));
    key +=
        value.find(kNul) == std::string_view::npos ? value : ReplaceAll(value, kNul, kEscapedNul);
    key += kEnd;
  } else if (form_ == Form::kFixedBytes) {
    key += value;
  } else {
    key.append(value.rbegin(), value.rend());
    if (form_ == Form::kFloat && HasSign(key[start])) {
      Invert(std::span(key).subspan(start));
    } else {
      FlipSign(key[start]);
    }
  }
  if (descending_) Invert(std::span(key).subspan(start));
}

void SortKeyCodec::AppendValue(std::string_view key, std::string& value) const {
  key.remove_prefix(1);
  value.push_back(kPresent);
  if (form_ == Form::kBytes) {
    key.remove_suffix(kEnd.size());
    AppendSized(value, ReplaceAll(key, kEscapedNul, kNul));
    return;
  }
  if (form_ == Form::kFixedBytes) {
    value += key;
    return;
  }
  value.append(key.rbegin(), key.rend());
  if (form_ == Form::kFloat && !HasSign(value.back())) {
    Invert(std::span(value).last(key.size()));
  } else {
    FlipSign(value.back());
  }
}

}  // namespace tailrace
