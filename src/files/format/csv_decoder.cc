#include <arrow/csv/parser.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/log.h"
#include "core/schema.h"
#include "files/format/cells.h"
#include "files/format/csv_quotes.h"
#include "files/format/format.h"
#include "files/format/text_file.h"

namespace tailrace::files {
namespace {

using arrow::csv::BlockParser;

constexpr std::string_view kLayoutAdvice =
    "Check 'csv.field-delimiter'; 'csv.skip-lines' passes over a title.";
constexpr std::string_view kQuoteAdvice =
    "If quotes are ordinary characters here, set 'csv.disable-quote-character'.";

arrow::csv::ParseOptions DialectOf(const CsvOptions& csv) {
  return {.delimiter = csv.delimiter,
          .quoting = csv.quote.has_value(),
          .quote_char = csv.quote.value_or('"'),
          .escaping = csv.escape.has_value(),
          .escape_char = csv.escape.value_or('\\'),
          .newlines_in_values = true};
}

/// The fields that are this name, or else those that are but for case and spaces.
std::vector<int> FieldsNamed(const Names& header, const std::string& name) {
  std::vector<int> exact;
  std::vector<int> alike;
  for (int i = 0; i < std::ssize(header); ++i) {
    if (header[i] == name) exact.push_back(i);
    if (AsciiLower(Trim(header[i])) == AsciiLower(name)) alike.push_back(i);
  }
  return exact.empty() ? alike : exact;
}

class CsvDecoder final : public Decoder {
 public:
  explicit CsvDecoder(Decoding decoding)
      : decoding_(std::move(decoding)),
        csv_(decoding_.options.csv),
        dialect_(DialectOf(csv_)),
        file_(decoding_.path, decoding_.options, 0),
        cells_{decoding_.zone, csv_.ignores_errors} {
    for (int64_t line = 0; line < csv_.skipped_lines && HasLines(); ++line) {
      file_.Consume(file_.ThroughLineEnd(0));
    }
    FindColumns();
    // With one column, that is how NULL is written.
    dialect_.ignore_empty_lines = width_ > 1;
    if (decoding_.position > 0) file_ = {decoding_.path, decoding_.options, decoding_.position};
  }

  RecordBatchPtr Next() override {
    if (!HasLines()) return nullptr;
    const auto [rows, bytes] = ParseRows(width_, arrow::csv::kMaxParserNumRows);
    CheckQuotes(file_.lines().substr(0, bytes));
    arrow::ArrayVector columns;
    for (size_t i = 0; i < fields_.size(); ++i) {
      try {
        columns.push_back(cells_.Parse(CellsOf(*rows, fields_[i]), decoding_.wanted[i]));
      } catch (const UnfitCell& unfit) {
        FailAtRow(static_cast<int32_t>(unfit.index()), unfit.what());
      }
    }
    WarnOfEmptyRows(file_.lines().substr(0, bytes));
    file_.Consume(bytes);
    return arrow::RecordBatch::Make(ToArrow(decoding_.wanted), rows->num_rows(), columns);
  }

  int64_t position() const override { return file_.offset(); }
  int64_t ignored_errors() const override { return cells_.ignored_errors; }

 private:
  struct Parsed {
    std::unique_ptr<BlockParser> rows;
    uint32_t bytes = 0;
  };

  bool HasLines() { return !file_.lines().empty() || file_.ReadMore(); }

  /// Of lines that are there. A width of -1 is that of the first row.
  Parsed ParseRows(int width, int32_t most_rows) {
    arrow::csv::ParseOptions dialect = dialect_;
    std::optional<arrow::csv::InvalidRow> misfit;
    dialect.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      if (Trim(row.text).empty()) return arrow::csv::InvalidRowResult::Skip;
      ++cells_.ignored_errors;
      if (csv_.ignores_errors) return arrow::csv::InvalidRowResult::Skip;
      misfit.emplace(row);
      return arrow::csv::InvalidRowResult::Error;
    };
    do {
      Parsed parsed{std::make_unique<BlockParser>(Pool(), dialect, width, -1, most_rows)};
      const arrow::Status status = parsed.rows->Parse(file_.lines(), &parsed.bytes);
      if (misfit) {
        file_.FailAt(
            misfit->text.data() - file_.lines().data(),
            fmt::format("{} has {} field(s), and there should be {}. {}", Excerpt(misfit->text),
                        misfit->actual_columns, width, kLayoutAdvice));
      }
      Check(status);
      if (parsed.bytes > 0) return parsed;
    } while (file_.ReadMore());
    file_.FailAt(0, fmt::format("a quote is opened and never closed. {}", kQuoteAdvice));
  }

  std::span<const Cell> CellsOf(const BlockParser& rows, int field) {
    column_.clear();
    if (rows.num_rows() == 0) return column_;
    Check(rows.VisitColumn(field, [&](const uint8_t* data, uint32_t size, bool quoted, bool) {
      const std::string_view text(reinterpret_cast<const char*>(data), size);
      column_.push_back(!quoted && text == csv_.null_literal ? Cell() : text);
      return arrow::Status::OK();
    }));
    return column_;
  }

  void CheckQuotes(std::string_view lines) {
    const auto field = FindMisquotedField(lines, csv_);
    if (!field) return;
    ++cells_.ignored_errors;
    if (csv_.ignores_errors) return;
    file_.FailAt(*field, fmt::format("the field that starts {} goes on after its closing quote. A "
                                     "quote within quotes is written as two. {}",
                                     Excerpt(lines.substr(*field, 20)), kQuoteAdvice));
  }

  /// A spreadsheet saves its blank rows so, and a row of NULLs is written so.
  void WarnOfEmptyRows(std::string_view lines) {
    if (width_ < 2 || has_warned_) return;
    const std::string row = '\n' + std::string(width_ - 1, csv_.delimiter);
    has_warned_ = lines.find(row + '\n') != std::string_view::npos ||
                  lines.find(row + '\r') != std::string_view::npos;
    if (!has_warned_) return;
    LogWarning(fmt::format("{} has rows with nothing in any field. They are read as rows.",
                           Printable(decoding_.path)));
  }

  [[noreturn]] void FailAtRow(int32_t row, std::string_view problem) {
    const size_t start = row == 0 ? 0 : ParseRows(width_, row).bytes;
    const size_t byte = file_.lines().find_first_not_of(" \t\r\n", start);
    const bool may_be_header = row == 0 && !has_header_ && file_.offset() == first_row_;
    file_.FailAt(byte, fmt::format("{}{}", problem,
                                   may_be_header ? " If this line is a title, or a header with "
                                                   "other names, set 'csv.skip-lines'."
                                                 : ""));
  }

  /// Gives the first row that is not empty, if there is one, and the bytes through its end.
  std::pair<Names, size_t> PeekFirstRow() {
    while (file_.lines().find_first_not_of("\r\n") == std::string_view::npos) {
      if (!file_.ReadMore()) return {};
    }
    const auto [rows, bytes] = ParseRows(-1, 1);
    Names fields;
    for (int i = 0; i < rows->num_cols(); ++i) {
      for (const Cell& cell : CellsOf(*rows, i)) fields.emplace_back(cell.value_or(""));
    }
    return {fields, bytes};
  }

  int64_t ColumnsNamedBy(const Names& row) const {
    return std::ranges::count_if(decoding_.stored, [&](const Field& column) {
      return !FieldsNamed(row, column.name).empty();
    });
  }

  /// Columns of text would take a title, and the header below it, for rows.
  void CheckNoHeaderFollows() const {
    constexpr int kLongestTitle = 20;
    if (decoding_.stored.size() < 2) return;
    size_t start = file_.ThroughLineEnd(0);
    for (int line = 1; line <= kLongestTitle; ++line) {
      const size_t end = file_.ThroughLineEnd(start);
      const Names row = SplitList(file_.lines().substr(start, end - start), csv_.delimiter);
      if (ColumnsNamedBy(row) == std::ssize(decoding_.stored)) {
        file_.FailAt(start, fmt::format("it is a header, with other lines above it. Set "
                                        "'csv.skip-lines' to {}, or 'csv.header' to false.",
                                        csv_.skipped_lines + line));
      }
      start = end;
    }
  }

  bool IsHeader(const Names& row) const {
    if (csv_.has_header) return csv_.has_header.value();
    const Schema& columns = decoding_.stored;
    const int64_t named = ColumnsNamedBy(row);
    if (named < std::ssize(columns)) CheckNoHeaderFollows();
    const bool may_be_a_value =
        row.size() == 1 && columns.size() == 1 && FamilyOf(columns[0].type) == TypeFamily::kText;
    if (named == 0) return false;
    if (named == std::ssize(columns) && !may_be_a_value) return true;
    file_.FailAt(0, fmt::format("{} may be a header, as it names {} of the columns ({}). Set "
                                "'csv.header' to true or false.",
                                Excerpt(Join(row, std::string(1, csv_.delimiter))), named,
                                Join(NamesOf(columns))));
  }

  void FindColumns() {
    const auto [row, bytes] = PeekFirstRow();
    first_row_ = file_.offset();
    has_header_ = !row.empty() && IsHeader(row);
    width_ = static_cast<int>(has_header_ ? row.size() : decoding_.stored.size());
    for (const auto& [name, type] : decoding_.wanted) {
      const auto found =
          has_header_ ? FieldsNamed(row, name) : std::vector{IndexOf(decoding_.stored, name)};
      if (found.size() > 1) Fail(ErrorKind::kSchema, "its header names '{}' twice.", name);
      if (found.empty()) {
        Fail(ErrorKind::kSchema,
             "its header, {}, has no column '{}'.{} {} To do without that column, leave it out of "
             "the schema, or of a location's ?columns=.",
             Excerpt(Join(row, " | ")), name, SuggestNearest(name, row), kLayoutAdvice);
      }
      fields_.push_back(found.front());
    }
    if (has_header_) file_.Consume(bytes);
  }

  Decoding decoding_;
  const CsvOptions& csv_;
  arrow::csv::ParseOptions dialect_;
  TextFile file_;
  CellParser cells_;
  int64_t first_row_ = 0;
  bool has_header_ = false;
  bool has_warned_ = false;
  int width_ = 0;
  /// For each wanted column, its place in a row.
  std::vector<int> fields_;
  std::vector<Cell> column_;
};

}  // namespace

std::unique_ptr<Decoder> DecodeCsv(Decoding decoding) {
  return std::make_unique<CsvDecoder>(std::move(decoding));
}

}  // namespace tailrace::files
