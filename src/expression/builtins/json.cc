#include "core/fail.h"
#include "expression/builtins/json_path.h"
#include "expression/builtins/kernel.h"
#include "expression/builtins/utf8.h"

namespace tailrace {
namespace {

using Kind = JsonItem::Kind;

/// What to give in place of a value. Nothing stands for an error.
using Fallback = std::optional<Value>;

/// From the arguments at `index`: NULL, ERROR or DEFAULT, and then the default.
Fallback FallbackAt(const Binder& call, size_t index, const DataType& type) {
  if (index + 1 >= call.size() || call.ConstantText(index) == "NULL") return Value();
  if (call.ConstantText(index) == "ERROR") return std::nullopt;
  if (call.Constant(index + 1) == nullptr) call.Refuse(index + 1, "a constant default");
  return As<Literal>(Lit(*call.Constant(index + 1), type))->value;
}

template <typename T>
std::optional<T> ValueOf(const JsonItem& item) {
  if (item.kind <= Kind::kNone) return std::nullopt;
  if constexpr (std::is_same_v<T, std::string>) {
    return item.text;
  } else if constexpr (std::is_same_v<T, bool>) {
    return item.kind == Kind::kBool ? std::optional(item.text == "true") : std::nullopt;
  } else {
    using Parsed = std::conditional_t<std::is_integral_v<T>, int32_t, double>;
    return item.kind == Kind::kText ? std::nullopt : ParseNumber<Parsed>(item.text);
  }
}

template <typename T>
Implementation BindAs(const Binder& call, const DataType& type) {
  const std::string& spelling = call.ConstantText(1);
  const Fallback on_empty = FallbackAt(call, 3, type);
  const Fallback on_error = FallbackAt(call, 5, type);
  const auto find = [=, path = JsonPath(spelling)](std::string_view document) -> std::optional<T> {
    const JsonItem item = path.Find(document);
    if (auto value = ValueOf<T>(item)) return value;
    const Fallback& fallback = path.is_lax() && item.kind <= Kind::kNone ? on_empty : on_error;
    if (!fallback) {
      Fail(ErrorKind::kData, "There is no {} at {} in '{}'.", type.ToString(), spelling,
           FirstCharacters(document, 80));
    }
    return fallback->is_null() ? std::nullopt : std::optional(std::get<T>(*fallback));
  };
  return Fallible(EachRow(type, find), !on_empty || !on_error);
}

/// The document, the path, a NULL of the type that is wanted, and the two fallbacks.
Implementation BindJsonValue(Binder& call) {
  call.Text(0);
  const DataType type = call.size() > 2 ? call.type(2) : DataType::String();
  Implementation value = [&] {
    if (type == DataType::String()) return BindAs<std::string>(call, type);
    if (type == DataType::Bool()) return BindAs<bool>(call, type);
    if (type == DataType::Int32()) return BindAs<int64_t>(call, type);
    if (type == DataType::Float64()) return BindAs<double>(call, type);
    Fail(ErrorKind::kInvalidType,
         "JSON_VALUE gives string(), bool(), int32() or float64(). For {}, cast its text.",
         type.ToString());
  }();
  value.kernel = [find = value.kernel](const Operands& operands) { return find({operands[0]}); };
  return value;
}

std::string SpellJsonValue(const Call& call, const Names& arguments) {
  std::string text = fmt::format("JSON_VALUE({}, {}", arguments[0], arguments[1]);
  const auto* wanted = arguments.size() > 2 ? As<Literal>(call.arguments[2]) : nullptr;
  if (wanted != nullptr && wanted->type != DataType::String())
    text += " RETURNING " + wanted->type.ToString();
  for (size_t i = 3; i + 1 < arguments.size(); i += 2) {
    if (arguments[i] == "'NULL'") continue;
    text += arguments[i] == "'ERROR'" ? " ERROR" : " DEFAULT " + arguments[i + 1];
    text += i == 3 ? " ON EMPTY" : " ON ERROR";
  }
  return text + ')';
}

}  // namespace

std::vector<Builtin> JsonBuiltins() {
  return {{"JSON_VALUE", 2, 7, BindJsonValue, SpellJsonValue}};
}

}  // namespace tailrace
