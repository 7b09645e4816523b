#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "postgres/codec/pgoutput.h"
#include "postgres/split.h"
#include "postgres/stream/seen_rows.h"
#include "postgres/stream/unchanged_values.h"

namespace tailrace::postgres {

/// True if the table's changes cannot be read in binary format.
bool NeedsTextStream(const TableRead& read, const Table& table);

/// Turns the changes of one table, and of its partitions, into the rows of a change-log mode.
class ChangeDecoder {
 public:
  /// `followed` may be brought up to date between calls.
  ChangeDecoder(const TableRead& read, const FollowedTable& followed, Format format);

  /// Matches the relation's columns by name and type. False if it is no member of the table.
  bool Define(const pgoutput::Relation& relation);
  /// Takes a change of a member. Its bytes must stay valid until `Flush`.
  void Apply(const pgoutput::Change& change, const pgoutput::Begin& transaction);

  void Flush();
  void CountBytes(size_t bytes) { rows_->CountBytes(bytes); }
  bool is_full() const { return rows_->is_full(); }
  bool is_empty() const { return rows_->num_rows() == 0; }
  std::vector<ChangeBatch> Finish();

 private:
  /// Where things are in one relation's rows.
  struct Layout {
    std::string name;
    size_t width = 0;
    /// For each column that is read; unused for metadata.
    std::vector<size_t> columns;
    std::vector<size_t> key;
    bool carries_old_key = false;
    /// The key by which the snapshot was cut; short if the relation lacks part of it.
    std::vector<size_t> range_key = {};
    /// Later changes are not the table's.
    Lsn last_commit = std::numeric_limits<Lsn>::max();
  };

  static bool ChangesKey(const Layout& layout, const pgoutput::Change& change);
  void AskIfSeen(const Layout& layout, std::span<const Cell> row, std::span<const Cell> old_row,
                 Lsn commit);
  void StageOld(RowKind kind, const Layout& layout, const pgoutput::Change& change,
                const pgoutput::Begin& transaction);
  void StageNew(RowKind kind, const Layout& layout, const pgoutput::Change& change,
                const pgoutput::Begin& transaction);
  std::span<Cell> Stage(RowKind kind, const Layout& layout, std::span<const Cell> row,
                        const pgoutput::Begin& transaction);

  const TableRead& read_;
  const Table& table_;
  const std::vector<FormerPartition>& former_partitions_;
  ChangeLogMode mode_;
  std::vector<BoundColumn> columns_;
  std::unique_ptr<RowDecoder> rows_;
  std::vector<RowKind> kinds_;
  UnchangedValues unchanged_;
  SeenRows seen_;
  /// Staged rows. They are kept here in case the next query fails.
  std::set<int64_t, std::greater<>> left_out_;
  absl::flat_hash_map<Oid, Layout> layouts_;
  /// What the staged metadata cells point to.
  std::deque<std::string> metadata_;
};

}  // namespace tailrace::postgres
