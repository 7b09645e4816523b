#pragma once

#include <memory>
#include <string>
#include <vector>

#include "postgres/client/connection.h"
#include "postgres/sent_column.h"
#include "postgres/write/write_options.h"

namespace tailrace::postgres {

struct TargetColumn : SentColumn {
  enum class OnNull : uint8_t {
    kStore,
    kKeep,     ///< Left out of the statement.
    kDefault,  ///< Left out of the insert, so that an update takes the default too.
    kZero,
  };

  bool is_key = false;
  /// False for an identity that the server lets no update set.
  bool is_updatable = true;
  OnNull on_null = OnNull::kStore;
};

/// A frame, matched with the table that it is written to.
struct Target {
  /// Throws unless the table can take the frame's changes as the options say. `may_link_rows` is
  /// false of a server that has no triggers and no constraints across rows but the primary key.
  Target(Connection& connection, Table described, WriteOptions given, const Names& declared_key,
         const WriteRequest& request, const JobConfig& config, bool may_link_rows);

  /// Keeps `columns`, fits their values and drops the retractions that have no effect. Throws,
  /// naming the column and the key, on a value that cannot be stored.
  ChangeBatch Fit(const ChangeBatch& changes) const;

  /// These columns of fitted rows.
  SentRows Select(const arrow::RecordBatch& rows, const Names& names) const;
  const TargetColumn& ColumnNamed(const std::string& name) const;

  /// Throws the error for the first of `rows`, fitted or not. `culprits` are columns.
  [[noreturn]] void FailRow(const arrow::RecordBatch& rows, const Names& culprits,
                            std::string_view why) const;

  /// True if writing some changes twice leaves what writing them once does.
  bool is_idempotent() const { return !key.empty() && !options.has_conflict_sql(); }
  bool deletes_rows() const;

  Table table;
  WriteOptions options;
  /// The frame's, but for those that the server computes.
  std::vector<TargetColumn> columns;
  /// Of fitted rows.
  Schema schema;
  /// By which changes are applied; empty if rows are only appended.
  Names key;
  /// The table's other columns that a replacement resets.
  Names absent;
  /// The most that write at once.
  int connections = 1;
  bool has_identity = false;
  /// False if the server would refuse a COPY, or would not treat it as it does an INSERT.
  bool takes_copy = true;
  /// True if checkpoints rely on what is committed.
  bool replays;
  bool only_inserts;
  /// False if the server may take two keys that differ here for one.
  bool keys_have_one_spelling = true;
  /// False if one row's change can bear on another's, through a constraint or a trigger.
  bool rows_are_independent = true;

 private:
  void ChooseKey(const Names& declared_key, const WriteRequest& request, const Names& with_default);
  ArrayPtr FitColumn(const TargetColumn& column, const ChangeBatch& changes) const;

  /// By which a message names a row.
  Names label_;
};

}  // namespace tailrace::postgres
