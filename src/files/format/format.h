#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/arrays.h"
#include "core/calendar.h"
#include "files/options.h"
#include "tailrace/expression.h"

namespace arrow::io {
class OutputStream;
}

// What a file format does: a decoder reads part of one file, and an encoder writes one.
namespace tailrace::files {

struct Decoding {
  const FileOptions& options;
  std::string path;
  /// The lines or row groups that start in these bytes are read.
  int64_t begin = 0;
  int64_t end = INT64_MAX;
  /// What `Decoder::position` gave, or 0.
  int64_t position = 0;
  /// The declared columns that no folder gives, and those of them to read.
  Schema stored;
  Schema wanted;
  /// Rows that fail one may be left out.
  std::vector<Expression> filters;
  TimeZone zone;
};

class Decoder {
 public:
  virtual ~Decoder() = default;

  /// The wanted columns of a bounded number of rows, which may be none. Null at the end.
  virtual RecordBatchPtr Next() = 0;
  /// Just behind the last row that `Next` gave.
  virtual int64_t position() const = 0;
  /// The lines skipped and the values read as NULL so far, where the options ask for that.
  virtual int64_t ignored_errors() const { return 0; }
};

/// One of those below, by the options' format.
std::unique_ptr<Decoder> MakeDecoder(Decoding decoding);
std::unique_ptr<Decoder> DecodeParquet(Decoding decoding);
std::unique_ptr<Decoder> DecodeJson(Decoding decoding);
std::unique_ptr<Decoder> DecodeCsv(Decoding decoding);

Schema ParquetSchemaOf(const std::string& path);

struct Encoding {
  const FileOptions& options;
  Schema columns;
  TimeZone zone;
  std::shared_ptr<arrow::io::OutputStream> file;
};

class Encoder {
 public:
  virtual ~Encoder() = default;

  /// In Parquet, each call makes a row group.
  virtual void Write(const std::vector<RecordBatchPtr>& batches) = 0;
  virtual void Finish() {}
};

/// One of those below, by the options' format.
std::unique_ptr<Encoder> MakeEncoder(Encoding encoding);
std::unique_ptr<Encoder> EncodeParquet(Encoding encoding);
std::unique_ptr<Encoder> EncodeJson(Encoding encoding);
std::unique_ptr<Encoder> EncodeCsv(Encoding encoding);

Schema Without(Schema columns, const Names& names);

/// Throws if the format or a folder's name cannot hold one of its columns.
void CheckColumns(const FileOptions& options, const Schema& columns);

}  // namespace tailrace::files
