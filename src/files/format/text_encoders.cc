#include <arrow/array.h>
#include <arrow/csv/writer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "files/format/cells.h"
#include "files/format/format.h"
#include "files/format/nested_spelling.h"

namespace tailrace::files {
namespace {

/// Arrow has no writer of JSON.
class JsonEncoder final : public Encoder {
 public:
  explicit JsonEncoder(Encoding encoding) : encoding_(std::move(encoding)) {}

  void Write(const std::vector<RecordBatchPtr>& batches) override {
    constexpr size_t kBytesPerWrite = 256 << 10;
    const JsonOptions& json = encoding_.options.json;
    std::string lines;
    for (const RecordBatchPtr& batch : batches) {
      const auto rows = Unwrap(batch->ToStructArray());
      const Speller spell = JsonSpellerOf(
          *rows, json.writes_iso_timestamps ? Spelling::kIso : Spelling::kSql, json.writes_nulls);
      for (int64_t row = 0; row < rows->length(); ++row) {
        spell(row, lines);
        lines += '\n';
        if (lines.size() < kBytesPerWrite) continue;
        Check(encoding_.file->Write(lines));
        lines.clear();
      }
    }
    Check(encoding_.file->Write(lines));
  }

 private:
  Encoding encoding_;
};

class CsvEncoder final : public Encoder {
 public:
  explicit CsvEncoder(Encoding encoding)
      : encoding_(std::move(encoding)), csv_(encoding_.options.csv) {
    style_.include_header = csv_.has_header.value_or(false);
    style_.delimiter = csv_.delimiter;
    style_.null_string = csv_.null_literal;
    style_.io_context = arrow::io::IOContext(Pool());
    // Otherwise all text is quoted, so that none is taken for a number or for NULL.
    if (!csv_.quote) style_.quoting_style = style_.quoting_header = arrow::csv::QuotingStyle::None;
  }

  void Write(const std::vector<RecordBatchPtr>& batches) override {
    for (const RecordBatchPtr& batch : batches) {
      arrow::FieldVector fields;
      arrow::ArrayVector columns;
      for (const Field& column : encoding_.columns) {
        columns.push_back(Spelled(batch->column(static_cast<int>(columns.size())), column));
        fields.push_back(arrow::field(Defused(column.name), columns.back()->type()));
      }
      const auto rows = arrow::RecordBatch::Make(arrow::schema(fields), batch->num_rows(), columns);
      Check(arrow::csv::WriteCSV(*rows, style_, encoding_.file.get()));
      style_.include_header = false;
    }
  }

 private:
  std::string Defused(std::string_view text) const {
    const bool is_formula = !text.empty() && Contains(std::string_view("=+-@\t\r"), text.front());
    return std::string(csv_.escapes_formulas && is_formula ? "'" : "").append(text);
  }

  /// Leaves to Arrow the types that it spells as they are read again.
  ArrayPtr Spelled(const ArrayPtr& values, const Field& column) const {
    switch (FamilyOf(column.type)) {
      case TypeFamily::kText:
        return csv_.quote && !csv_.escapes_formulas ? values : Guarded(*values, column);
      case TypeFamily::kExactNumber:
        if (column.type.id() != DataType::Id::kDecimal || csv_.allows_exponents) return values;
        [[fallthrough]];
      case TypeFamily::kBinary:
      case TypeFamily::kDate:
      case TypeFamily::kTime:
      case TypeFamily::kTimestamp:
        return SpellAll(*values, SpellerOf(*values, Spelling::kSql));
      default:
        return values;
    }
  }

  ArrayPtr Guarded(const arrow::Array& values, const Field& column) const {
    return SpellAll(values, [&](int64_t row, std::string& text) {
      text = Defused(static_cast<const arrow::StringArray&>(values).GetView(row));
      if (csv_.quote || text != csv_.null_literal) return;
      Fail(
          ErrorKind::kData,
          "without quotes, the text {} of '{}' would read as NULL. Set another 'csv.null-literal'.",
          Excerpt(text), column.name);
    });
  }

  Encoding encoding_;
  const CsvOptions& csv_;
  arrow::csv::WriteOptions style_;
};

}  // namespace

std::unique_ptr<Encoder> EncodeJson(Encoding encoding) {
  return std::make_unique<JsonEncoder>(std::move(encoding));
}

std::unique_ptr<Encoder> EncodeCsv(Encoding encoding) {
  return std::make_unique<CsvEncoder>(std::move(encoding));
}

}  // namespace tailrace::files
