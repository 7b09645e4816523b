#pragma once

#include <string>
#include <vector>

#include "postgres/codec/pg_type.h"

namespace tailrace::test {

/// What a `ValueFixture` expects if the value cannot be represented.
constexpr const char* kRefused = "refused";

/// One value as PostgreSQL sends it, with TimeZone = 'Asia/Kolkata'. A test with a server checks
/// `hex` and `text` against `sql`, and prints the right ones for a new fixture.
struct ValueFixture {
  std::string sql;
  postgres::Scalar scalar;
  DataType declared;
  std::string hex;
  std::string text;
  std::string expected;
};

std::vector<ValueFixture> ValueFixtures();

}  // namespace tailrace::test
