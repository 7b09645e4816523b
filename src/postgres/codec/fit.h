#pragma once

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>

#include <functional>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "postgres/codec/value_fitter.h"

// The steps that a `ValueFitter` is put together from.
namespace tailrace::postgres {

/// Converts a column of values to `type`.
struct Fit {
  DataType type;
  std::function<ArrayPtr(const ArrayPtr&)> apply;
};

[[noreturn]] inline void FailTooPrecise() {
  Fail(ErrorKind::kData,
       "it has more digits than the column keeps. Round it first, or set "
       "'sink.round-values.enabled' in extra_options");
}

inline Fit CastTo(const DataType& type) {
  return {type, [type](const ArrayPtr& values) { return CastExactly(values, type); }};
}

inline Fit Then(Fit first, Fit second) {
  return {std::move(second.type),
          [before = std::move(first.apply), after = std::move(second.apply)](const auto& values) {
            return after(before(values));
          }};
}

template <typename From, typename Builder, typename Convert>
Fit EachValue(const DataType& type, Convert convert) {
  return {type, [type, convert](const ArrayPtr& values) -> ArrayPtr {
            Builder builder(ToArrow(type), Pool());
            for (const auto value : static_cast<const From&>(*values)) {
              Check(value ? builder.Append(convert(*value)) : builder.AppendNull());
            }
            return Unwrap(builder.Finish());
          }};
}

template <typename Convert>
Fit EachText(Convert convert) {
  return EachValue<arrow::StringArray, arrow::StringBuilder>(DataType::String(), convert);
}

template <typename Judge>
Fit CheckEachText(Judge judge) {
  return {DataType::String(), [judge](const ArrayPtr& values) {
            for (const auto text : static_cast<const arrow::StringArray&>(*values)) {
              if (text) judge(*text);
            }
            return values;
          }};
}

Fit ToInteger(const DataType& type, const FitRules& rules);
Fit ToNumeric(const DataType& source, const PgType& column, const FitRules& rules);
Fit ToFloat(const DataType& source, Scalar scalar, const FitRules& rules);
/// From a date, a time or a timestamp.
Fit ToMoment(const DataType& source, const PgType& column, const FitRules& rules);

// These give text, for the server to parse.
Fit NumericAsText(const PgType& column, const FitRules& rules);
/// Refuses digits that the column would round away.
Fit FloatAsText(Scalar scalar);
Fit MomentAsText(const PgType& column, const FitRules& rules);

}  // namespace tailrace::postgres
