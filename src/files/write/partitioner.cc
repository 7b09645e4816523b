#include "files/write/partitioner.h"

#include <absl/container/flat_hash_map.h>
#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include <climits>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "files/format/cells.h"
#include "files/format/spelling.h"
#include "files/partition_path.h"

namespace tailrace::files {
namespace {

class PartitionKeys {
 public:
  PartitionKeys(const arrow::RecordBatch& rows, const FileOptions& options)
      : options_(options), columns_(ColumnsNamed(rows, options.partition_by)) {
    for (const ArrayPtr& column : columns_) spellers_.push_back(SpellerOf(*column, Spelling::kSql));
  }

  /// Equal for the rows of one folder, and quicker to make than its name.
  void Spell(int64_t row, std::string& key) const {
    key.clear();
    for (size_t i = 0; i < columns_.size(); ++i) {
      const bool is_null = columns_[i]->IsNull(row);
      if (!is_null) spellers_[i](row, key);
      key += is_null ? '\xFE' : '\xFF';  // Neither occurs in UTF-8.
    }
  }

  std::string FolderAt(int64_t row) const {
    std::string path;
    for (size_t i = 0; i < columns_.size(); ++i) {
      PartitionLevel level{options_.partition_by[i]};
      if (columns_[i]->IsValid(row)) spellers_[i](row, level.value.emplace());
      const std::string folder = FolderOf(level, options_.null_partition);
      if (folder.size() > NAME_MAX) {
        Fail(ErrorKind::kData, "The value {} of '{}' is too long for a folder's name.",
             Excerpt(level.value.value_or("")), level.column);
      }
      path += '/' + folder;
    }
    return path;
  }

 private:
  const FileOptions& options_;
  arrow::ArrayVector columns_;
  std::vector<Speller> spellers_;
};

}  // namespace

std::vector<PartitionRows> SplitByPartition(const RecordBatchPtr& rows,
                                            const FileOptions& options) {
  if (options.partition_by.empty()) return {{"", rows}};
  const PartitionKeys keys(*rows, options);
  absl::flat_hash_map<std::string, std::vector<int32_t>> groups;
  std::string key;
  for (int32_t row = 0; row < rows->num_rows(); ++row) {
    keys.Spell(row, key);
    groups[key].push_back(row);
  }
  std::vector<int> stored;
  for (int i = 0; i < rows->num_columns(); ++i) {
    if (!Contains(options.partition_by, rows->column_name(i))) stored.push_back(i);
  }
  const RecordBatchPtr rest = Unwrap(rows->SelectColumns(stored));
  std::vector<PartitionRows> parts;
  for (const auto& [spelled, positions] : groups) {
    parts.push_back({keys.FolderAt(positions.front()), TakeRows(rest, positions)});
  }
  return parts;
}

}  // namespace tailrace::files
