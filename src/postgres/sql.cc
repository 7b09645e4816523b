#include "postgres/sql.h"

#include <charconv>

#include "core/bytes.h"
#include "core/fail.h"

namespace tailrace::postgres {
namespace {

/// Consumes one part of a dotted name, and gives its quoted readings; none if it is malformed.
Names TakeNamePart(std::string_view& rest) {
  rest = Trim(rest);
  if (!rest.starts_with('"')) {
    const std::string_view part = rest.substr(0, rest.find('.'));
    rest.remove_prefix(part.size());
    if (part.empty()) return {};
    return {QuoteIdentifier(Trim(part)), QuoteIdentifier(AsciiLower(Trim(part)))};
  }
  size_t end = 0;
  while (end < rest.size() && rest[end] == '"') {  // A doubled quote opens the name again.
    end = rest.find('"', end + 1);
    if (end++ == std::string_view::npos) return {};
  }
  const std::string_view part = rest.substr(0, end);
  rest = Trim(rest.substr(end));
  return part.size() > 2 ? Names{std::string(part)} : Names{};
}

}  // namespace

std::string QuoteIdentifier(std::string_view name) {
  return '"' + ReplaceAll(name, "\"", "\"\"") + '"';
}

std::string QuoteIdentifiers(Names names) {
  for (std::string& name : names) name = QuoteIdentifier(name);
  return Join(names);
}

std::string QuoteTable(std::string_view schema, std::string_view table) {
  return QuoteIdentifier(schema) + '.' + QuoteIdentifier(table);
}

std::string QuoteLiteral(std::string_view text) {
  const std::string quoted = '\'' + ReplaceAll(text, "'", "''") + '\'';
  return Contains(text, '\\') ? " E" + ReplaceAll(quoted, "\\", "\\\\") : quoted;
}

std::string FormatLsn(Lsn lsn) {
  return fmt::format("{:X}/{:X}", lsn >> 32, static_cast<uint32_t>(lsn));
}

Lsn ParseLsn(std::string_view text) {
  const auto half = [](std::string_view digits) {
    uint32_t value = 0;
    if (std::from_chars(digits.begin(), digits.end(), value, 16).ptr != digits.end()) {
      FailMalformed("an unreadable log position");
    }
    return Lsn{value};
  };
  const size_t slash = text.find('/');
  return half(text.substr(0, slash)) << 32 | half(text.substr(slash + 1));
}

Names ReadingsOfTableName(std::string_view typed, std::optional<std::string_view> default_schema) {
  std::string_view rest = typed;
  Names schemas;
  Names tables = TakeNamePart(rest);
  if (!tables.empty() && rest.starts_with('.')) {
    rest.remove_prefix(1);
    schemas = std::exchange(tables, TakeNamePart(rest));
  }
  if (tables.empty() || !rest.empty()) {
    Fail(ErrorKind::kInvalidArgument,
         "table_name cannot be '{}'. Write table or schema.table, with double quotes around a part "
         "that holds a dot.",
         typed);
  }
  if (schemas.empty() && default_schema) schemas = {QuoteIdentifier(*default_schema)};
  if (schemas.empty()) return tables;
  Names readings;
  for (const std::string& schema : schemas) {
    for (const std::string& table : tables) readings.push_back(fmt::format("{}.{}", schema, table));
  }
  return readings;
}

// The server allocates a kilobyte for each value, and glibc gives a wide row's memory back to the
// kernel after every row. Freeing one large block raises the threshold for that.
std::string_view PrepareForWideRows(size_t columns) {
  constexpr size_t kWide = 48;
  if (columns < kWide) return "";
  return "SELECT pg_catalog.octet_length(pg_catalog.repeat(pg_catalog.repeat(' ', 2048), 2048));";
}

std::string TextOutputSettings(std::string_view set_command) {
  return fmt::format(
      "{0} DateStyle = ISO; {0} IntervalStyle = postgres; {0} bytea_output = hex; "
      "{0} extra_float_digits = 3;",
      set_command);
}

}  // namespace tailrace::postgres
