// COPY's CSV, in which an empty field is NULL unless it is quoted.

#include <deque>

#include "core/bytes.h"
#include "core/text.h"
#include "hologres/codec/copy_decoder.h"
#include "hologres/codec/value_decoder.h"

namespace tailrace::hologres {
namespace {

using postgres::Cell;

std::vector<postgres::WireColumn> InText(std::vector<postgres::WireColumn> columns) {
  for (auto& column : columns) column.format = postgres::Format::kText;
  return columns;
}

class CsvCopyDecoder final : public CopyDecoder {
 public:
  CsvCopyDecoder(std::string table, std::vector<postgres::WireColumn> columns)
      : table_(std::move(table)),
        rows_(table_, InText(std::move(columns)), TimeZone(), std::nullopt) {}

  void Feed(std::string_view bytes) override {
    for (size_t i = 0; i < bytes.size(); ++i) {
      if (bytes[i] == '"') in_quotes_ = !in_quotes_;
      if (bytes[i] == '\n' && !in_quotes_) whole_rows_end_ = pending_.size() + i + 1;
    }
    pending_ += bytes;
  }

  std::vector<ChangeBatch> Take() override {
    for (std::string_view rest(pending_.data(), whole_rows_end_); !rest.empty();) {
      const std::span<Cell> cells = rows_.StageRow();
      for (Cell& cell : cells) cell = TakeField(rest, &cell == &cells.back() ? '\n' : ',');
      if (rows_.should_flush()) rows_.Flush();
    }
    std::vector<ChangeBatch> batches = rows_.Finish();
    for (const ChangeBatch& batch : batches) ValidateValues(*batch.rows(), table_);
    unescaped_.clear();
    pending_.erase(0, std::exchange(whole_rows_end_, 0));
    return batches;
  }

  bool is_at_boundary() const override { return pending_.empty(); }

 private:
  Cell TakeField(std::string_view& rest, char terminator) {
    size_t end = 0;
    for (bool quoted = false;
         end < rest.size() && (quoted || (rest[end] != ',' && rest[end] != '\n')); ++end) {
      if (rest[end] == '"') quoted = !quoted;
    }
    if (end == rest.size() || rest[end] != terminator)
      FailMalformed("a CSV row with other columns");
    std::string_view field = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    if (!field.starts_with('"')) return field.empty() ? Cell{} : Cell::Of(field);
    field = field.substr(1, field.size() - 2);
    return Cell::Of(Contains(field, '"') ? unescaped_.emplace_back(ReplaceAll(field, "\"\"", "\""))
                                         : field);
  }

  std::string table_;
  postgres::RowDecoder rows_;
  std::string pending_;
  size_t whole_rows_end_ = 0;
  bool in_quotes_ = false;
  std::deque<std::string> unescaped_;
};

}  // namespace

std::unique_ptr<CopyDecoder> MakeCsvCopyDecoder(std::string table,
                                                std::vector<postgres::WireColumn> columns) {
  return std::make_unique<CsvCopyDecoder>(std::move(table), std::move(columns));
}

}  // namespace tailrace::hologres
