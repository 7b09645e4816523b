#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "core/change_batch.h"
#include "core/text.h"
#include "tailrace/data_type.h"

// Rows as plain values, so that no test needs Arrow's headers.
namespace tailrace::test {

using enum RowKind;

/// A row of the table (id, value) that most tests read.
struct Change {
  RowKind kind;
  int64_t id;
  std::optional<int64_t> value;

  auto operator<=>(const Change&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Change& change);
};

using Changes = std::vector<Change>;

Schema IdAndValue();

/// Inserts of consecutive ids, each with its id as its value.
Changes Inserts(int64_t first, int64_t count);
Changes Sorted(Changes changes);
void Append(Changes& changes, const Changes& more);

/// Applies a change to the live rows, which are kept as inserts. False if it retracts a row that is
/// not there.
bool Apply(const Change& change, bool by_key, Changes& live);

ChangeBatch ToBatch(const Changes& changes, const Schema& columns = IdAndValue());
Changes ChangesOf(const ChangeBatch& batch);
Changes ChangesOf(const Batch& batch);

std::vector<Value> ColumnOf(const ChangeBatch& batch, int column);
ChangeBatch FirstColumnOf(const ChangeBatch& batch);
/// What Arrow's allocator has handed out and not got back.
int64_t ArrowBytesInUse();

/// Each row's values, as in "1, 'a', NULL".
Names LinesOf(const ChangeBatch& batch);
/// What Arrow's full validation has against the batch; empty if nothing.
std::string FlawOf(const ChangeBatch& batch);

}  // namespace tailrace::test
