#include "expression/builtins/cast.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <arrow/array/array_base.h>
#include <arrow/array/array_primitive.h>
#include <arrow/util/utf8.h>

#include <cmath>

#include "core/fail.h"
#include "core/schema.h"
#include "core/shown_value.h"
#include "expression/builtins/clock.h"
#include "expression/builtins/decimal.h"
#include "expression/builtins/kernel.h"
#include "expression/builtins/utf8.h"
#include "expression/resolve.h"

// Each cast is written as TRY_CAST, and marked fallible if it may give NULL for a value.
namespace tailrace {
namespace {

using Id = DataType::Id;
using Text = std::string_view;
using Attempt = std::optional<Implementation>;

Implementation ByArrow(const DataType& to) {
  return {to,
          [type = ToArrow(to)](const Operands& operands) { return ArrowCast(operands[0], type); }};
}

/// Java's `trim`.
Text Stripped(Text text) {
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Java's `toString`, with the shortest digits.
template <typename Float>
std::string FormatFloat(Float number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  const bool is_plain = number == 0 || (std::abs(number) >= Float{1e-3} && std::abs(number) < 1e7);
  std::array<char, 32> buffer{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const Text digits(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format).ptr);
  std::string text(digits.substr(0, digits.find('e')));
  if (!Contains(text, '.')) text += ".0";
  if (is_plain) return text;
  return fmt::format("{}E{}", text, std::stoi(std::string(digits.substr(digits.find('e') + 1))));
}

template <typename Float>
std::optional<double> ParseFloat(Text text) {
  text = Stripped(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "NaN") return NAN;
  if (text == "Infinity") return sign * INFINITY;
  if (text.empty() || (!absl::ascii_isdigit(text.front()) && text.front() != '.'))
    return std::nullopt;
  if (text.find_first_of("xX") != Text::npos) return std::nullopt;
  if (Contains(Text("dDfF"), text.back())) text.remove_suffix(1);
  Float number = 0;
  const auto [end, error] = absl::from_chars(text.begin(), text.end(), number);
  if (end != text.end() || error == std::errc::invalid_argument) return std::nullopt;
  return sign * (error == std::errc::result_out_of_range && number > 1 ? INFINITY : number);
}

std::optional<bool> ParseBool(Text text) {
  constexpr auto kTrue = std::to_array<Text>({"t", "true", "y", "yes", "1"});
  constexpr auto kFalse = std::to_array<Text>({"f", "false", "n", "no", "0"});
  const std::string word = AsciiLower(text);
  if (!Contains(kTrue, word) && !Contains(kFalse, word)) return std::nullopt;
  return Contains(kTrue, word);
}

Attempt ToBool(const DataType& from, const DataType& to) {
  if (IsInteger(from)) return ByArrow(to);
  if (FamilyOf(from) != TypeFamily::kText) return std::nullopt;
  return Fallible(EachRow(to, [](Text text) { return ParseBool(text); }));
}

Attempt ToInteger(const DataType& from, const DataType& to) {
  if (from.id() <= to.id()) return ByArrow(to);
  const Int128 limit = IntegerLimit(to);
  const auto fit = [limit](std::optional<Int128> number) -> std::optional<int64_t> {
    if (!number || *number < -limit || *number >= limit) return std::nullopt;
    return static_cast<int64_t>(*number);
  };
  if (IsInteger(from)) return Fallible(EachRow(to, [=](int64_t number) { return fit(number); }));
  if (IsDecimal(from)) {
    return Fallible(EachRow(to, [=, scale = from.scale()](Int128 number) {
      return fit(Shift(number, -scale, Rounding::kTowardZero));
    }));
  }
  if (IsNumber(from)) {
    return Fallible(EachRow(to, [=](double number) {
      return number >= -0x1p63 && number < 0x1p63 ? fit(static_cast<int64_t>(number))
                                                  : std::nullopt;
    }));
  }
  if (FamilyOf(from) != TypeFamily::kText) return std::nullopt;
  return Fallible(EachRow(to, [=](Text text) -> std::optional<int64_t> {
    if (const auto plain = ParseNumber<int64_t>(text)) return fit(*plain);
    if (text.find_first_of("eE") != Text::npos) return std::nullopt;
    return fit(ParseDecimal(Stripped(text), 0, Rounding::kTowardZero));
  }));
}

Attempt ToFloat(const DataType& from, const DataType& to) {
  if (from.id() < Id::kDecimal) return ByArrow(to);
  if (IsDecimal(from)) {
    return EachRow(to, [scale = from.scale()](Int128 n) { return DecimalToDouble(n, scale); });
  }
  if (FamilyOf(from) != TypeFamily::kText) return std::nullopt;
  const auto parse = to.id() == Id::kFloat32 ? ParseFloat<float> : ParseFloat<double>;
  return Fallible(EachRow(to, [=](Text text) { return parse(text); }));
}

Attempt ToDecimal(const DataType& from, const DataType& to) {
  const int scale = to.scale();
  const auto fit = [digits = to.precision()](std::optional<Int128> number) {
    return number && HasAtMost(digits, *number) ? number : std::nullopt;
  };
  if (FamilyOf(from) == TypeFamily::kExactNumber) {
    const int places = scale - from.scale();
    const int room = WholeDigits(to) - WholeDigits(AsDecimal(from));
    if (room >= 0 && places >= 0) {
      const Int128 unit = kPowersOfTen[places];
      if (IsInteger(from)) return EachRow(to, [=](int64_t number) { return number * unit; });
      return EachRow(to, [=](Int128 number) { return number * unit; });
    }
    if (IsInteger(from))
      return Fallible(EachRow(to, [=](int64_t number) { return fit(Shift(number, places)); }));
    return Fallible(EachRow(to, [=](Int128 n) { return fit(Shift(n, places)); }), room <= 0);
  }
  switch (FamilyOf(from)) {
    case TypeFamily::kBool:
      return Fallible(EachRow(to, [=](bool flag) { return fit(Shift(flag ? 1 : 0, scale)); }));
    case TypeFamily::kFloat:
      return Fallible(EachRow(to, [=](double n) { return fit(DoubleToDecimal(n, scale)); }));
    case TypeFamily::kText:
      return Fallible(
          EachRow(to, [=](Text text) { return fit(ParseDecimal(Stripped(text), scale)); }));
    default:
      return std::nullopt;
  }
}

Attempt ToText(const DataType& from, const TimeZone& zone) {
  const DataType to = DataType::String();
  if (IsInteger(from) || FamilyOf(from) == TypeFamily::kText) return ByArrow(to);
  if (IsTemporal(from))
    return EachRow(to, [clock = Clock(from, zone)](int64_t time) { return clock.Format(time); });
  switch (from.id()) {
    case Id::kBool:
      return EachRow(to, [](bool flag) { return Text(flag ? "TRUE" : "FALSE"); });
    case Id::kFloat32:
      return EachRow(to, [](double number) { return FormatFloat(static_cast<float>(number)); });
    case Id::kFloat64:
      return EachRow(to, [](double number) { return FormatFloat(number); });
    case Id::kDecimal:
      return EachRow(to, [scale = from.scale()](Int128 n) { return FormatDecimal(n, scale); });
    case Id::kBinary:
    case Id::kFixedSizeBinary:
      arrow::util::InitializeUTF8();
      return Fallible(EachRow(to, [](Text bytes) {
        return arrow::util::ValidateUTF8(bytes) ? std::optional(bytes) : std::nullopt;
      }));
    default:
      return std::nullopt;
  }
}

Attempt ToFixedText(const DataType& from, const DataType& to, const TimeZone& zone) {
  const Attempt text = ToText(from, zone);
  if (!text) return std::nullopt;
  return Compose(*text, EachRow(to, [length = to.length()](Text whole) {
    const Text kept = FirstCharacters(whole, length);
    return std::string(kept).append(length - CountCharacters(kept), ' ');
  }));
}

Attempt ToBinary(const DataType& from, const DataType& to) {
  if (FamilyOf(from) != TypeFamily::kText && FamilyOf(from) != TypeFamily::kBinary)
    return std::nullopt;
  if (to.id() == Id::kBinary) return ByArrow(to);
  return EachRow(to, [length = to.length()](Text bytes) {
    std::string fitted(bytes);
    fitted.resize(length);
    return fitted;
  });
}

Attempt ToTemporal(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (FamilyOf(from) == TypeFamily::kText)
    return Fallible(
        EachRow(to, [clock = Clock(to, zone)](Text text) { return clock.Parse(text); }));
  const auto is = [&](Id id) { return from.id() == id || to.id() == id; };
  if (!IsTemporal(from) || (is(Id::kDate) && is(Id::kTime))) return std::nullopt;
  // An instant stays itself, even in an hour that the zone repeats.
  const TimeZone through = from.id() == to.id() ? TimeZone() : zone;
  const auto convert = [source = Clock(from, through), target = Clock(to, through)](int64_t time) {
    return target.Store(source.Read(time));
  };
  const bool only_coarsens = from.id() == to.id() && to.precision() <= from.precision();
  return Fallible(EachRow(to, convert), FamilyOf(to) == TypeFamily::kTimestamp && !only_coarsens);
}

/// True if Arrow's cast keeps every value within them.
bool OnlyWidens(const DataType& from, const DataType& to) {
  if (from.id() == Id::kNull) return true;
  if (CommonType(from.Nullable(), to.Nullable()) != to.Nullable() || from.scale() > to.scale() ||
      (from.id() == Id::kTimestampLtz) != (to.id() == Id::kTimestampLtz)) {
    return false;
  }
  return std::ranges::equal(from.children(), to.children(), OnlyWidens, &Field::type, &Field::type);
}

Attempt Choose(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (from == to) return Unchanged(to);
  if (from.id() == Id::kNull)
    return Implementation{to, [null = Datum(ToScalar({}, to))](const Operands&) { return null; }};
  switch (FamilyOf(to)) {
    case TypeFamily::kNull:
      return std::nullopt;
    case TypeFamily::kBool:
      return ToBool(from, to);
    case TypeFamily::kExactNumber:
      return IsDecimal(to) ? ToDecimal(from, to) : ToInteger(from, to);
    case TypeFamily::kFloat:
      return ToFloat(from, to);
    case TypeFamily::kText:
      return to.id() == Id::kString ? ToText(from, zone) : ToFixedText(from, to, zone);
    case TypeFamily::kBinary:
      return ToBinary(from, to);
    case TypeFamily::kNested:
      return OnlyWidens(from, to) ? Attempt(ByArrow(to)) : std::nullopt;
    default:
      return ToTemporal(from, to, zone);
  }
}

Implementation BindAttempt(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (Attempt attempt = Choose(from, to, zone)) return *std::move(attempt);
  if (FamilyOf(from) == TypeFamily::kNested) {
    Fail(ErrorKind::kUnsupported,
         "A cast from {} to {} is not supported: what is nested can only be widened.",
         from.ToString(), to.ToString());
  }
  const bool is_epoch = IsNumber(from) && IsTemporal(to);
  Fail(ErrorKind::kInvalidType, "There is no cast from {} to {}.{}", from.ToString(), to.ToString(),
       is_epoch ? " For a time since 1970, use to_timestamp_ltz()." : "");
}

[[noreturn]] void ReportLostValue(const Datum& input, const Datum& output, const DataType& to) {
  const ArrayPtr values = ToArray(input, 1);
  const ArrayPtr results = ToArray(output, 1);
  int64_t row = 0;
  while (values->IsNull(row) || results->IsValid(row)) ++row;
  Fail(ErrorKind::kData, "{} does not fit {}. try_cast gives NULL for such a value.",
       FirstCharacters(ToString(ShownValueAt(*values, row)), 80), to.ToString());
}

/// The second operand is true where the first is NULL, and is itself NULL for a row that is unread.
Implementation BindNotNull(Binder& call) {
  call.Condition(1);
  const auto check = [](const Operands& operands) {
    if (arrow::BooleanArray(ToArray(operands[1], 1)->data()).true_count() > 0)
      Fail(ErrorKind::kData, "The value is NULL. Replace it first, with COALESCE.");
    return operands[0];
  };
  return {.type = call.type(0), .kernel = check, .can_fail = true, .can_give_null = false};
}

std::string SpellNotNull(const Call& /*call*/, const Names& arguments) {
  return fmt::format("NOT_NULL({})", arguments[0]);
}

std::string SpellCast(const Call& call, const Names& arguments) {
  const auto* target = As<Literal>(call.arguments[1]);
  return fmt::format("{}({} AS {})", call.builtin->name, arguments[0],
                     target != nullptr ? target->type.ToString() : arguments[1]);
}

}  // namespace

Implementation BindCast(const DataType& from, const DataType& to, const TimeZone& zone) {
  Implementation cast = BindAttempt(from, to, zone);
  if (!cast.can_fail) return cast;
  cast.kernel = [to, attempt = std::move(cast.kernel)](const Operands& operands) {
    Datum result = attempt(operands);
    if (result.null_count() > operands[0].null_count()) ReportLostValue(operands[0], result, to);
    return result;
  };
  return cast;
}

std::string FormatDouble(double number) { return FormatFloat(number); }

Implementation Compose(const Implementation& first, const Implementation& second) {
  const auto both = [inner = first.kernel, outer = second.kernel](const Operands& operands) {
    return outer({inner(operands)});
  };
  return {second.type, both, first.can_fail || second.can_fail};
}

std::vector<Builtin> CastBuiltins() {
  // The second operand is a NULL of the type that is wanted.
  const auto alone = [](const Implementation& cast) { return Compose(Unchanged(cast.type), cast); };
  return {
      {"CAST", 2, 2,
       [=](Binder& call) { return alone(BindCast(call.type(0), call.type(1), call.zone())); },
       SpellCast},
      {"TRY_CAST", 2, 2,
       [=](Binder& call) {
         return Fallible(alone(BindAttempt(call.type(0), call.type(1), call.zone())), false);
       },
       SpellCast},
      {"NOT NULL", 2, 2, BindNotNull, SpellNotNull},
  };
}

}  // namespace tailrace
