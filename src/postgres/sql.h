#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.h"

// Spelling things for PostgreSQL. Users' text reaches a statement only through these functions.
namespace tailrace::postgres {

using Oid = uint32_t;
constexpr Oid kTextOid = 25;
/// A position in the write-ahead log.
using Lsn = uint64_t;

std::string QuoteIdentifier(std::string_view name);
/// Quoted and separated by commas.
std::string QuoteIdentifiers(Names names);
std::string QuoteTable(std::string_view schema, std::string_view table);
/// Means the same whatever `standard_conforming_strings` says.
std::string QuoteLiteral(std::string_view text);

std::string FormatLsn(Lsn lsn);
Lsn ParseLsn(std::string_view text);

/// The quoted names that `table` or `schema.table` can mean: an unquoted part stands for itself
/// and for its lower case. A bare name is put in `default_schema`, if there is one.
Names ReadingsOfTableName(std::string_view typed, std::optional<std::string_view> default_schema);

/// A statement that halves the server's time for rows of many columns; nothing for narrow ones.
std::string_view PrepareForWideRows(size_t columns);

/// Makes text output exact and of one form, until the end of the transaction or the session.
std::string TextOutputSettings(std::string_view set_command);

}  // namespace tailrace::postgres
