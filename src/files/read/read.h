#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connector/source.h"
#include "core/arrays.h"
#include "files/options.h"
#include "files/partition_path.h"
#include "files/read/split.h"

namespace tailrace::files {

/// One job's read of a file or folder.
struct FileRead {
  FileOptions options;
  /// All declared columns.
  Schema schema;
  ReadRequest request;
  JobContext context;
};

/// In the order of their paths, without empty files and the partitions that fail a filter.
std::vector<ListedFile> ListFiles(const FileRead& read);
/// Throws unless it is a regular expression.
void CheckPathPattern(const std::string& pattern);

/// Of the folders between the read's own and the file.
std::vector<PartitionLevel> LevelsOf(const FileOptions& options, const std::string& file);

/// What those folders say of declared columns.
struct Partition {
  Partition(const FileRead& read, const std::string& file);

  Schema columns;
  /// One value for each.
  arrow::ArrayVector values;
};

std::unique_ptr<SplitEnumerator> MakeEnumerator(FileRead read);
std::unique_ptr<SplitEnumerator> RestoreEnumerator(FileRead read, const std::string& state);
std::unique_ptr<SourceReader> MakeReader(FileRead read);

}  // namespace tailrace::files
