#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <regex>

#include "core/arrow_bridge.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/schema.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "files/format/cells.h"
#include "files/read/read.h"

namespace tailrace::files {
namespace {

class Lister {
 public:
  explicit Lister(const FileRead& read) : read_(read) {
    if (read.options.path_pattern) pattern_.emplace(read.options.path_pattern.value());
  }

  void Add(const std::string& path, const FileStatus& status,
           std::vector<ListedFile>& files) const {
    ThrowIfStopped(read_.context.stop);
    if (!status.is_folder) {
      if (pattern_ && !std::regex_match(path, *pattern_)) return;
      if (!status.is_regular) {
        Fail(ErrorKind::kUnsupported, "{} is not a regular file.", Printable(path));
      }
      if (status.size > 0) files.push_back({path, status.size, status.modified});
    } else if (MayPassFilters(path)) {
      for (const std::string& name : VisibleNames(path)) {
        const std::string child = fmt::format("{}/{}", path, name);
        if (const auto found = StatusOf(child)) Add(child, *found, files);
      }
    }
  }

 private:
  bool MayPassFilters(const std::string& folder) const {
    if (read_.request.filters.empty()) return true;
    try {
      const Partition partition(read_, folder + '/');
      const auto row = arrow::RecordBatch::Make(ToArrow(partition.columns), 1, partition.values);
      return std::ranges::all_of(read_.request.filters, [&](const Expression& filter) {
        const Names columns = ColumnsOf(filter);
        if (columns.empty() || !ContainsAll(NamesOf(partition.columns), columns)) return true;
        const ArrayPtr passes = CompileCondition(filter, partition.columns)(*row);
        return static_cast<const arrow::BooleanArray&>(*passes).true_count() > 0;
      });
    } catch (const Error&) {
      return true;  // It fails again if a row is ever read from there.
    }
  }

  const FileRead& read_;
  std::optional<std::regex> pattern_;
};

}  // namespace

std::vector<ListedFile> ListFiles(const FileRead& read) {
  const auto status = StatusOf(read.options.path);
  if (!status) {
    const bool is_glob = read.options.path.find_first_of("*?") != std::string::npos;
    Fail(ErrorKind::kNotFound, "There is no file or folder {}.{}", Printable(read.options.path),
         is_glob ? " In place of a wildcard, give the folder and a path_regex_pattern." : "");
  }
  std::vector<ListedFile> files;
  Lister(read).Add(read.options.path, *status, files);
  return files;
}

void CheckPathPattern(const std::string& pattern) {
  try {
    [[maybe_unused]] const std::regex compiled(pattern);
  } catch (const std::regex_error& error) {
    Fail(ErrorKind::kInvalidArgument, "path_regex_pattern '{}' is not a regular expression: {}",
         pattern, error.what());
  }
}

std::vector<PartitionLevel> LevelsOf(const FileOptions& options, const std::string& file) {
  if (!file.starts_with(options.path)) {
    Fail(ErrorKind::kContinuity, "it is outside {}, which is now read.", Printable(options.path));
  }
  std::vector<PartitionLevel> levels;
  std::string_view rest = std::string_view(file).substr(options.path.size());
  for (size_t end = 0; (end = rest.find('/')) != std::string_view::npos;
       rest.remove_prefix(end + 1)) {
    if (auto level = LevelOf(rest.substr(0, end), options.null_partition)) levels.push_back(*level);
  }
  return levels;
}

Partition::Partition(const FileRead& read, const std::string& file) {
  const Names declared =
      read.options.partition_by.empty() ? NamesOf(read.schema) : read.options.partition_by;
  for (const auto& [name, value] : LevelsOf(read.options, file)) {
    if (!Contains(declared, name)) continue;
    if (Contains(NamesOf(columns), name)) {
      Fail(ErrorKind::kSchema, "two of its folders give the column '{}'.", name);
    }
    const Cell cell = value;
    columns.push_back(FieldOf(read.schema, name));
    values.push_back(CellParser{read.context.config.time_zone}.Parse({&cell, 1}, columns.back()));
    if (!values.back()->ValidateFull().ok()) {
      Fail(ErrorKind::kData, "the name of its folder for '{}' is not UTF-8.", name);
    }
  }
}

}  // namespace tailrace::files
