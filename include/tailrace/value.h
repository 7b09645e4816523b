#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tailrace/export.h"

namespace tailrace {

struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

/// An exact number, spelled as in "-12.50".
struct Decimal {
  std::string digits;
  bool operator==(const Decimal&) const = default;
};

/// Days since 1970-01-01 in the proleptic Gregorian calendar.
struct Date {
  int32_t days;
  bool operator==(const Date&) const = default;
};

/// Microseconds since midnight.
struct Time {
  int64_t micros;
  bool operator==(const Time&) const = default;
};

/// A wall-clock reading with no zone, as microseconds since 1970-01-01 00:00.
struct Timestamp {
  int64_t micros;
  bool operator==(const Timestamp&) const = default;
};

/// A point in time, as microseconds since 1970-01-01 00:00 UTC.
struct Instant {
  int64_t micros;
  bool operator==(const Instant&) const = default;
};

struct Value;

struct TAILRACE_EXPORT Map {
  /// Each key and its value, in their stored order.
  std::vector<std::pair<Value, Value>> entries;
  bool operator==(const Map& other) const;
};

struct TAILRACE_EXPORT Struct {
  /// Each field's name and value.
  std::vector<std::pair<std::string, Value>> fields;
  bool operator==(const Struct& other) const;
};

/// One constant or cell. `std::monostate` is NULL, and a `std::string` holds UTF-8.
struct Value : std::variant<std::monostate, bool, int64_t, double, std::string, Bytes, Decimal,
                            Date, Time, Timestamp, Instant, std::vector<Value>, Map, Struct> {
  using variant::variant;

  bool is_null() const { return std::holds_alternative<std::monostate>(*this); }
};

/// Spells a value for people to read, as in plans.
TAILRACE_EXPORT std::string ToString(const Value& value);

}  // namespace tailrace
