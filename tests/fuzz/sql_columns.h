#pragma once

#include <string>
#include <vector>

#include "core/calendar.h"
#include "postgres/table_read.h"
#include "target.h"

// The columns that the targets for PostgreSQL and Hologres read.
namespace tailrace::fuzz {

/// It skips and repeats times.
const TimeZone& Zone();

/// Each byte of a piece picks one thing: a type, its dimensions, its declaration, its format.
/// Gives one to four columns, named from "a" on.
std::vector<postgres::WireColumn> ColumnsOf(std::string_view piece);

/// One value as PostgreSQL sends it, and the piece that picks its column.
struct SentValue {
  std::string column;
  postgres::Format format;
  std::string bytes;
};

std::vector<SentValue> SentValues();

/// For each type, and for arrays of it, the piece that picks it as inferred.
Names InferredColumns();

/// A table of these columns whose key is the first. Sets `read` up to follow all of them.
postgres::Table Follow(const std::vector<postgres::WireColumn>& columns, Input& input,
                       postgres::TableRead& read);

/// As Hologres packs them, in one literal. That needs 15 bytes or more.
std::string AsLz4(const std::string& bytes);

/// PostgreSQL has checked that its text is UTF-8, so we do not.
void RequireValidButForUtf8(const ChangeBatch& changes);

}  // namespace tailrace::fuzz
