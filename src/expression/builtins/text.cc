#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <arrow/compute/api_scalar.h>
#include <openssl/evp.h>

#include "core/fail.h"
#include "expression/builtins/kernel.h"
#include "expression/builtins/utf8.h"

namespace tailrace {
namespace {

using Text = std::string_view;

/// A function of one row, whose parameters say which arguments are text and which integers.
template <typename Function, typename Result, typename... Inputs>
Builtin Declare(Text name, Function function, Result (Function::* /*signature*/)(Inputs...) const,
                const std::vector<Value>& defaults) {
  constexpr size_t kCount = sizeof...(Inputs);
  return {name, kCount - defaults.size(), kCount, [=](Binder& call) {
            constexpr std::array kIsText{std::is_same_v<Inputs, Text>...};
            for (size_t i = 0; i < call.size(); ++i) kIsText.at(i) ? call.Text(i) : call.Integer(i);
            const DataType type =
                std::is_integral_v<Result> ? DataType::Int32() : DataType::String();
            return WithDefaults(EachRow(type, function), kCount, defaults);
          }};
}

template <typename Function>
Builtin Declare(Text name, Function function, const std::vector<Value>& defaults = {}) {
  return Declare(name, function, &Function::operator(), defaults);
}

Builtin Risky(Builtin builtin) {
  builtin.bind = [bind = std::move(builtin.bind)](Binder& call) { return Fallible(bind(call)); };
  return builtin;
}

std::optional<Text> Substring(Text text, int64_t position, int64_t length) {
  if (length < 0) return std::nullopt;
  const int64_t start =
      position < 0 ? CountCharacters(text) + position : std::max<int64_t>(position - 1, 0);
  return start < 0 ? Text() : FirstCharacters(SkipCharacters(text, start), length);
}

Text TrimLeft(Text text, Text characters) {
  while (!text.empty() && characters.find(FirstCharacters(text, 1)) != Text::npos) {
    text = SkipCharacters(text, 1);
  }
  return text;
}

Text TrimRight(Text text, Text characters) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && (text[last] & 0xC0) == 0x80) --last;
    if (characters.find(text.substr(last)) == Text::npos) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string Replace(Text text, Text search, Text replacement) {
  if (!search.empty()) return ReplaceAll(text, search, replacement);
  std::string result(replacement);
  for (; !text.empty(); text = SkipCharacters(text, 1)) {
    result.append(FirstCharacters(text, 1)).append(replacement);
  }
  return result;
}

int64_t Position(Text needle, Text haystack) {
  const size_t found = haystack.find(needle);
  return found == Text::npos ? 0 : CountCharacters(haystack.substr(0, found)) + 1;
}

std::optional<std::string> Pad(Text text, int64_t length, Text pad, bool in_front) {
  constexpr int64_t kLongest = 100'000'000;
  if (length < 0 || pad.empty()) return std::nullopt;
  if (length > kLongest)
    Fail(ErrorKind::kData, "Text cannot be padded to more than {} characters.", kLongest);
  text = FirstCharacters(text, length);
  std::string result(in_front ? Text() : text);
  const int64_t step = CountCharacters(pad);
  for (int64_t missing = length - CountCharacters(text); missing > 0; missing -= step) {
    result += FirstCharacters(pad, missing);
  }
  if (in_front) result += text;
  return result;
}

/// An empty separator stands for any one blank.
std::optional<Text> SplitIndex(Text text, Text separator, int64_t index) {
  if (index < 0 || text.empty()) return std::nullopt;
  for (;; --index) {
    const size_t end = separator.empty() ? text.find_first_of(" \t\n\v\f\r") : text.find(separator);
    if (index == 0) return text.substr(0, end);
    if (end == Text::npos) return std::nullopt;
    text.remove_prefix(end + std::max<size_t>(separator.size(), 1));
  }
}

/// Only ASCII letters and digits make a word.
std::string InitCap(Text text) {
  std::string result(text);
  bool within_word = false;
  for (char& c : result) {
    c = within_word ? absl::ascii_tolower(c) : absl::ascii_toupper(c);
    within_word = absl::ascii_isalnum(c);
  }
  return result;
}

Builtin Digest(Text name, const EVP_MD* (*algorithm)()) {
  return Declare(name, [algorithm](Text text) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    if (EVP_Digest(text.data(), text.size(), digest.data(), &size, algorithm(), nullptr) != 1)
      Fail(ErrorKind::kUnsupported, "This machine's OpenSSL does not offer that digest.");
    return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), size});
  });
}

/// A letter that Java maps otherwise than Arrow, which maps each character to one.
struct SpecialLetter {
  Text letter;
  std::string pattern;
  std::string replacement;
};

Builtin ChangeCase(Text name, const std::string& direction,
                   const std::vector<SpecialLetter>& special) {
  const auto change = [=](const Operands& operands) {
    Datum text = operands[0];
    const auto values = rows::Widen(text);
    const auto* const offsets = values->GetValues<int32_t>(1);
    const Text all(values->GetValues<char>(2, offsets[0]), offsets[values->length] - offsets[0]);
    uint8_t seen = 0;
    for (const char byte : all) seen |= byte;
    if (seen < 0x80) return CallKernel("ascii_" + direction, {text});
    for (const auto& [letter, pattern, replacement] : special) {
      if (all.find(letter) == Text::npos) continue;
      const arrow::compute::ReplaceSubstringOptions rule(pattern, replacement);
      text = CallKernel("replace_substring_regex", {text}, &rule);
    }
    return CallKernel("utf8_" + direction, {text});
  };
  return {name, 1, 1, [=](Binder& call) {
            call.Text(0);
            return Implementation{DataType::String(), change};
          }};
}

Implementation BindLength(Binder& call) {
  call.Text(0);
  return {DataType::Int32(), ArrowKernel("utf8_length")};
}

void ConvertAllToText(Binder& call) {
  for (size_t i = 0; i < call.size(); ++i) call.Convert(i, DataType::String());
}

Implementation BindConcat(Binder& call) {
  ConvertAllToText(call);
  return WithDefaults({DataType::String(), ArrowKernel("binary_join_element_wise")},
                      call.size() + 1, {""});
}

// Arrow's kernel for this drops the rows in which every part is NULL.
Implementation BindConcatWithSeparator(Binder& call) {
  ConvertAllToText(call);
  return {DataType::String(), [](const Operands& operands) {
            const Datum none(std::string{});
            const auto join = ArrowKernel("binary_join_element_wise");
            // Each part that there is gets a separator in front, and the first is then cut off.
            Operands parts;
            for (const Datum& part : std::span(operands).subspan(1)) {
              parts.push_back(CallKernel("coalesce", {join({operands[0], part, none}), none}));
            }
            parts.push_back(none);
            const auto cut = [](Text all, Text separator) {
              return all.substr(std::min(separator.size(), all.size()));
            };
            return EachRow(DataType::String(), cut).kernel({join(parts), operands[0]});
          }};
}

}  // namespace

std::vector<Builtin> TextBuiltins() {
  const auto substring = [](Text text, int64_t at, int64_t n) { return Substring(text, at, n); };
  return {
      {"CHAR_LENGTH", 1, 1, BindLength},
      {"CHARACTER_LENGTH", 1, 1, BindLength},
      ChangeCase("UPPER", "upper", {{"ß", "ß", "SS"}}),
      ChangeCase("LOWER", "lower", {{"İ", "İ", "i\u0307"}, {"Σ", R"((\pL)Σ(\PL|$))", R"(\1ς\2)"}}),
      Declare("INITCAP", [](Text text) { return InitCap(text); }),
      {"CONCAT", 1, Builtin::kMany, BindConcat},
      {"CONCAT_WS", 2, Builtin::kMany, BindConcatWithSeparator},
      Declare("SUBSTRING", substring, {INT64_MAX}),
      Declare("SUBSTR", substring, {INT64_MAX}),
      Declare("LEFT", [](Text text, int64_t length) { return FirstCharacters(text, length); }),
      Declare("RIGHT",
              [](Text text, int64_t length) {
                return SkipCharacters(text, CountCharacters(text) - std::max<int64_t>(length, 0));
              }),
      Declare("LTRIM", [](Text text, Text set) { return TrimLeft(text, set); }, {" "}),
      Declare("RTRIM", [](Text text, Text set) { return TrimRight(text, set); }, {" "}),
      Declare("BTRIM", [](Text text, Text set) { return TrimLeft(TrimRight(text, set), set); },
              {" "}),
      Declare("REPLACE", [](Text text, Text from, Text to) { return Replace(text, from, to); }),
      Declare("POSITION", [](Text needle, Text haystack) { return Position(needle, haystack); }),
      Risky(
          Declare("LPAD", [](Text text, int64_t n, Text pad) { return Pad(text, n, pad, true); })),
      Risky(
          Declare("RPAD", [](Text text, int64_t n, Text pad) { return Pad(text, n, pad, false); })),
      Declare("SPLIT_INDEX", [](Text text, Text by, int64_t n) { return SplitIndex(text, by, n); }),
      Digest("MD5", EVP_md5),
      Digest("SHA1", EVP_sha1),
      Digest("SHA224", EVP_sha224),
      Digest("SHA256", EVP_sha256),
      Digest("SHA384", EVP_sha384),
      Digest("SHA512", EVP_sha512),
  };
}

}  // namespace tailrace
