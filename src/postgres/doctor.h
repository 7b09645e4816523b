#pragma once

#include <string>

#include "core/examination.h"
#include "postgres/table_read.h"

// What a job would find as it starts, looked for without starting one.
namespace tailrace::postgres {

/// Throws if the table's name has a schema that the role may not look into.
void CheckSchemaIsUsable(Connection& connection, const TableRead& read);
/// Throws, or says what the role may do.
std::string CheckPrivileges(Connection& connection, const TableRead& read, const Table& table,
                            TableUse use);
/// Adds a finding if a new row needs a column that `read` lacks.
void FindUnfilledColumn(Examination& exam, Connection& connection, const TableRead& read,
                        const Table& table);

// These are for streams.
void ExamineServer(Examination& exam, Connection& connection, const TableRead& read);
/// If `mode_is_open`, a table that can be followed only in UPSERT mode gets a warning.
void ExamineChanges(Examination& exam, Connection& connection, const TableRead& read,
                    const Table& table, bool mode_is_open);
/// Slots that nobody reads, and tailrace's publications that no slot is named after.
void FindLeftovers(Examination& exam, Connection& connection, const TableRead& read);

}  // namespace tailrace::postgres
