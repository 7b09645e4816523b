#include <absl/strings/ascii.h>
#include <arrow/array/array_nested.h>
#include <arrow/compute/api_scalar.h>

#include "core/fail.h"
#include "expression/builtins/kernel.h"
#include "expression/builtins/utf8.h"

// LIKE, SIMILAR TO and Java's regular expressions, each translated for Arrow, which uses RE2.
namespace tailrace {
namespace {

using Text = std::string_view;
using Values = std::vector<Value>;

/// What a dot matches in Java.
constexpr Text kAnyButLineEnd = R"([^\n\r\x{85}\x{2028}\x{2029}])";

const std::string& TextOf(const Value& value) { return std::get<std::string>(value); }

Text Take(Text& text, size_t bytes) {
  const Text taken = text.substr(0, bytes);
  text.remove_prefix(taken.size());
  return taken;
}

[[noreturn]] void Refuse(Text pattern, Text problem) {
  Fail(ErrorKind::kInvalidArgument,
       "The pattern '{}' cannot be used: {}. Look-around, back-references, possessive quantifiers "
       "and classes within classes are not supported.",
       pattern, problem);
}

/// Rewrites a Java pattern so that only the group `kept` captures.
class JavaPattern {
 public:
  explicit JavaPattern(Text pattern, int64_t kept = -1)
      : whole_(pattern), rest_(pattern), kept_(kept) {
    while (!rest_.empty()) translated_ += Next();
    if (kept > groups_) Fail(ErrorKind::kInvalidArgument, "'{}' has no group {}.", pattern, kept);
    if (kept == 0) translated_ = "(?P<kept>" + translated_ + ")";
  }

  const std::string& translated() const { return translated_; }

 private:
  std::string Next() {
    if (rest_.starts_with('\\')) return Escape();
    if (rest_.starts_with('[')) return Class();
    if (rest_.starts_with('(')) return Group();
    const Text next = Take(rest_, 1);
    return std::string(next == "." && !dot_is_any_ ? kAnyButLineEnd : next);
  }

  std::string Escape() {
    if (rest_.starts_with("\\u")) return fmt::format("\\x{{{}}}", Take(rest_, 6).substr(2));
    if (!rest_.starts_with("\\Q")) return std::string(Take(rest_, 2));
    const std::string quoted(Take(rest_, rest_.find("\\E")));
    Take(rest_, 2);
    return quoted + "\\E";
  }

  std::string Class() {
    std::string text(Take(rest_, rest_.starts_with("[^") ? 2 : 1));
    do {
      if (rest_.starts_with('[') || rest_.starts_with("&&")) Refuse(whole_, "it combines classes");
      text += rest_.starts_with('\\') ? Escape() : std::string(Take(rest_, 1));
    } while (!rest_.empty() && !rest_.starts_with(']'));
    return text;
  }

  std::string Group() {
    const bool is_named =
        rest_.starts_with("(?<") && rest_.size() > 3 && absl::ascii_isalpha(rest_[3]);
    if (rest_.starts_with("(?") && !is_named) {
      const Text flags = rest_.substr(0, rest_.find_first_of("-:)"));
      dot_is_any_ |= Contains(flags, 's');  // From here on, RE2 judges the dots.
      return std::string(Take(rest_, 2));
    }
    Take(rest_, is_named ? std::max<size_t>(rest_.find('>') + 1, 1) : 1);
    return ++groups_ == kept_ ? "(?P<kept>" : "(?:";
  }

  Text whole_;
  Text rest_;
  int64_t kept_;
  int64_t groups_ = 0;
  bool dot_is_any_ = false;
  std::string translated_;
};

/// One of Arrow's kernels on the first operand. It is tried at once, which checks the pattern.
template <typename Options>
Kernel Matching(const std::string& name, const Options& options, Text pattern) {
  Kernel kernel = [=](const Operands& operands) {
    return CallKernel(name, {operands[0]}, &options);
  };
  try {
    kernel({Datum(std::string())});
  } catch (const Error& error) {
    Refuse(pattern, ReplaceAll(error.what(), "Invalid regular expression: ", ""));
  }
  return kernel;
}

/// Calls `emit` for each character of a pattern of SQL's, and says whether it was escaped.
void ForEachCharacter(const Values& arguments, const std::function<void(Text, bool)>& emit) {
  const Text escape = arguments.size() > 1 ? Text(TextOf(arguments[1])) : Text();
  if (arguments.size() > 1 && CountCharacters(escape) != 1)
    Fail(ErrorKind::kInvalidArgument, "An ESCAPE is one character, not '{}'.", escape);
  for (Text rest = TextOf(arguments[0]); !rest.empty(); rest = SkipCharacters(rest, 1)) {
    const bool is_escaped = FirstCharacters(rest, 1) == escape;
    if (is_escaped) rest.remove_prefix(escape.size());
    if (rest.empty())
      Fail(ErrorKind::kInvalidArgument, "The pattern '{}' ends in its escape.",
           TextOf(arguments[0]));
    emit(FirstCharacters(rest, 1), is_escaped);
  }
}

std::string Quoted(Text character) {
  return (absl::ascii_ispunct(character.front()) ? "\\" : "") + std::string(character);
}

/// With `operators` passed on as they are.
Kernel MatchWhole(const Values& arguments, Text operators) {
  std::string regex;
  bool in_class = false;
  ForEachCharacter(arguments, [&](Text character, bool is_escaped) {
    if (!is_escaped && !in_class && (character == "%" || character == "_")) {
      regex += character == "%" ? "(?s:.*)" : kAnyButLineEnd;
    } else if (!is_escaped && operators.find(character) != Text::npos) {
      in_class = character == "[" || (in_class && character != "]");
      regex += character == "." && !in_class ? kAnyButLineEnd : character;
    } else {
      regex += Quoted(character);
    }
  });
  for (const char* name : {"alpha", "upper", "lower", "digit", "space", "alnum"}) {
    for (const std::string& spelling : {std::string(name), AsciiUpper(name)}) {
      regex = ReplaceAll(regex, fmt::format("[\\:{}\\:]", spelling), fmt::format("[:{}:]", name));
    }
  }
  const arrow::compute::MatchSubstringOptions options("^(?:" + regex + ")$");
  return Matching("match_substring_regex", options, TextOf(arguments[0]));
}

/// Most patterns are plain pieces between percent signs, which need no regular expression.
Kernel PrepareLike(const Values& arguments) {
  Names pieces{""};
  bool is_plain = true;
  ForEachCharacter(arguments, [&](Text character, bool is_escaped) {
    is_plain &= is_escaped || character != "_";
    if (!is_escaped && character == "%") {
      pieces.emplace_back();
    } else {
      pieces.back() += character;
    }
  });
  if (!is_plain) return MatchWhole(arguments, "");
  const auto matches = [pieces](Text text) {
    if (pieces.size() == 1) return text == pieces.front();
    if (Take(text, pieces.front().size()) != pieces.front()) return false;
    for (size_t i = 1; i + 1 < pieces.size(); ++i) {
      const size_t found = text.find(pieces[i]);
      if (found == Text::npos) return false;
      text.remove_prefix(found + pieces[i].size());
    }
    return text.ends_with(pieces.back());
  };
  return EachRow(DataType::Bool(), matches).kernel;
}

Kernel PrepareSimilar(const Values& arguments) { return MatchWhole(arguments, "[]()|^-+*?{},."); }

Kernel PrepareFind(const Values& arguments) {
  const Text pattern = TextOf(arguments[0]);
  if (pattern.empty()) return EachRow(DataType::Bool(), [](Text) { return false; }).kernel;
  const arrow::compute::MatchSubstringOptions options(JavaPattern(pattern).translated());
  return Matching("match_substring_regex", options, pattern);
}

Kernel PrepareReplace(const Values& arguments) {
  const Text pattern = TextOf(arguments[0]);
  const arrow::compute::ReplaceSubstringOptions options(
      JavaPattern(pattern).translated(), ReplaceAll(TextOf(arguments[1]), "\\", "\\\\"));
  return Matching("replace_substring_regex", options, pattern);
}

/// By its span, since only that tells a group that took no part from one that is empty.
Kernel PrepareExtract(const Values& arguments) {
  const Text pattern = TextOf(arguments[0]);
  const int64_t group = arguments.size() > 1 ? std::get<int64_t>(arguments[1]) : 0;
  if (group < 0) Fail(ErrorKind::kInvalidArgument, "'{}' has no group {}.", pattern, group);
  const arrow::compute::ExtractRegexSpanOptions options(JavaPattern(pattern, group).translated());
  const Kernel find = Matching("extract_regex_span", options, pattern);
  const Kernel cut = EachRow(DataType::String(), [](Text text, int64_t start, int64_t length) {
                       return text.substr(start, length);
                     }).kernel;
  return OnArrays([=](const arrow::ArrayVector& operands) {
    const Datum spans =
        Unwrap(arrow::StructArray(find({operands[0]}).array()).GetFlattenedField(0));
    const auto part = [&](int index) { return CallKernel("list_element", {spans, Datum(index)}); };
    return cut({operands[0], part(0), part(1)}).make_array();
  });
}

/// The first `texts` arguments are text, and any other is an integer.
auto Bind(const DataType& type, Kernel (*prepare)(const Values&), size_t texts = 3) {
  return [=](Binder& call) {
    for (size_t i = 0; i < call.size(); ++i) i < texts ? call.Text(i) : call.Integer(i);
    return Prepared(call, 1, type, prepare);
  };
}

std::string SpellMatch(const Call& call, const Names& arguments) {
  return fmt::format("({} {} {}{})", arguments[0],
                     call.builtin->name == "LIKE" ? "LIKE" : "SIMILAR TO", arguments[1],
                     arguments.size() > 2 ? " ESCAPE " + arguments[2] : "");
}

}  // namespace

std::vector<Builtin> PatternBuiltins() {
  return {
      {"LIKE", 2, 3, Bind(DataType::Bool(), PrepareLike), SpellMatch},
      {"SIMILAR", 2, 3, Bind(DataType::Bool(), PrepareSimilar), SpellMatch},
      {"REGEXP", 2, 2, Bind(DataType::Bool(), PrepareFind)},
      {"REGEXP_REPLACE", 3, 3, Bind(DataType::String(), PrepareReplace)},
      {"REGEXP_EXTRACT", 2, 3, Bind(DataType::String(), PrepareExtract, 2)},
  };
}

}  // namespace tailrace
