#include <functional>

#include "bindings.h"
#include "tailrace/functions.h"

namespace tailrace::python {
namespace {

template <typename Kind, typename Content>
Value Wrap(Content content) {
  return Kind{std::move(content)};
}

template <typename Operator>
Expression Combine(const Expression& left, const Expression& right) {
  return Operator()(left, right);
}

}  // namespace

void BindExpressions(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_static("null", [] { return Value(); })
      .def_static("boolean", Wrap<bool, bool>)
      .def_static("integer", Wrap<int64_t, int64_t>)
      .def_static("real", Wrap<double, double>)
      .def_static("text", Wrap<std::string, std::string>)
      .def_static("binary",
                  [](const nb::bytes& data) { return Value(Bytes{{data.c_str(), data.size()}}); })
      .def_static("decimal", Wrap<Decimal, std::string>)
      .def_static("date", Wrap<Date, int32_t>)
      .def_static("time", Wrap<Time, int64_t>)
      .def_static("timestamp", Wrap<Timestamp, int64_t>)
      .def_static("instant", Wrap<Instant, int64_t>);

  nb::class_<Expression>(module, "Expression")
      .def_static("column", Col)
      .def_static("constant", [](const Value& value) { return Expression(value); })
      .def_static("typed_constant", Lit)
      .def_static("parse", [](const std::string& text) { return ParseSql(text); })
      .def_static("call", [](const std::string& name,
                             const std::vector<Expression>& all) { return fn::Call(name, all); })
      .def("distinct", fn::Distinct)
      .def("alias", &Expression::Alias)
      .def("equal", Combine<std::equal_to<>>)
      .def("not_equal", Combine<std::not_equal_to<>>)
      .def("less", Combine<std::less<>>)
      .def("less_equal", Combine<std::less_equal<>>)
      .def("greater", Combine<std::greater<>>)
      .def("greater_equal", Combine<std::greater_equal<>>)
      .def("and_", Combine<std::logical_and<>>)
      .def("or_", Combine<std::logical_or<>>)
      .def("not_", [](const Expression& operand) { return !operand; })
      .def("is_null", &Expression::IsNull)
      .def("is_true", &Expression::IsTrue)
      .def("is_false", &Expression::IsFalse)
      .def("between", &Expression::Between)
      .def("in_", &Expression::In)
      .def("__str__", &Expression::ToString);
}

}  // namespace tailrace::python
