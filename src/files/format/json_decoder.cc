#include <arrow/array.h>
#include <arrow/json/parser.h>
#include <arrow/record_batch.h>

#include <deque>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/log.h"
#include "core/schema.h"
#include "files/format/conform.h"
#include "files/format/format.h"
#include "files/format/json_columns.h"
#include "files/format/text_file.h"

// Arrow's parser reads a block of lines at once. It takes no maps, cannot tell a missing field from
// a null, and names no line, so a block that it cannot read is read again, a line at a time.
namespace tailrace::files {
namespace {

using Id = DataType::Id;

bool HasMap(const Field& field) {
  return field.type.id() == Id::kMap || std::ranges::any_of(field.type.children(), HasMap);
}

/// For a decimal, the parser takes a number or a string, and gives its text.
std::shared_ptr<arrow::DataType> Unconverted(const DataType& type) {
  if (type.id() == Id::kBool) return arrow::boolean();
  if (type.id() == Id::kList) return arrow::list(Unconverted(type.children()[0].type));
  if (type.id() != Id::kStruct) return ToArrow(DataType::Decimal(1, 0));
  arrow::FieldVector fields;
  for (const Field& field : type.children()) {
    fields.push_back(arrow::field(field.name, Unconverted(field.type)));
  }
  return arrow::struct_(fields);
}

ArrayPtr Convert(const ArrayPtr& parsed, const Field& column, CellParser& parser) {
  const DataType& type = column.type;
  if (type.id() == Id::kBool) return parsed;
  if (type.id() == Id::kList || type.id() == Id::kStruct) {
    arrow::ArrayVector children = ChildrenOf(*parsed);
    for (size_t i = 0; i < children.size(); ++i) {
      children[i] = Convert(children[i], type.children()[i], parser);
    }
    return WithChildren(*parsed, type, children);
  }
  const auto& encoded = static_cast<const arrow::DictionaryArray&>(*parsed);
  const auto& texts = static_cast<const arrow::StringArray&>(*encoded.dictionary());
  std::vector<Cell> cells;
  cells.reserve(parsed->length());
  for (const auto index : static_cast<const arrow::Int32Array&>(*encoded.indices())) {
    cells.push_back(index ? texts.GetView(*index) : Cell());
  }
  return parser.Parse(cells, column);
}

/// Calls `visit` with each line that is not blank.
template <typename Visit>
void ForEachLine(std::string_view lines, Visit visit) {
  while (!lines.empty()) {
    std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    while (!line.empty()) {
      const std::string_view part = line.substr(0, line.find('\r'));
      line.remove_prefix(std::min(part.size() + 1, line.size()));
      if (part.find_first_not_of(" \t") != std::string_view::npos) visit(part);
    }
  }
}

class JsonDecoder final : public Decoder {
 public:
  explicit JsonDecoder(Decoding decoding)
      : decoding_(std::move(decoding)),
        json_(decoding_.options.json),
        file_(decoding_.path, decoding_.options, std::max(decoding_.begin, decoding_.position)),
        cells_{decoding_.zone, json_.ignores_errors},
        schema_(ToArrow(decoding_.wanted)) {
    // The first line starts at 0, even behind a byte-order mark.
    if (decoding_.begin == 0 && decoding_.position == 0) {
      decoding_.end = std::max(decoding_.end, file_.offset() + 1);
      is_at_start_ = true;
    }
    arrow::FieldVector fields;
    for (const auto& [name, type] : decoding_.wanted) {
      fields.push_back(arrow::field(name, Unconverted(type)));
    }
    parsing_.explicit_schema = arrow::schema(fields);
    parsing_.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  }

  RecordBatchPtr Next() override {
    const int64_t left = decoding_.end - file_.offset();
    if (left <= 0 || (file_.lines().empty() && !file_.ReadMore())) return nullptr;
    const std::string_view lines = file_.lines().substr(0, file_.ThroughLineEnd(left - 1));
    RecordBatchPtr rows = ReadAtOnce(lines);
    if (!rows) rows = ReadEachLine(lines);
    if (std::exchange(is_at_start_, false)) WarnOfOtherFields(lines);
    file_.Consume(lines.size());
    return rows;
  }

  int64_t position() const override { return file_.offset(); }
  int64_t ignored_errors() const override { return cells_.ignored_errors; }

 private:
  /// Null unless each line is one object that fits.
  RecordBatchPtr ReadAtOnce(std::string_view lines) {
    if (json_.needs_all_fields || std::ranges::any_of(decoding_.wanted, HasMap)) return nullptr;
    int64_t count = 0;
    bool are_objects = true;
    ForEachLine(lines, [&](std::string_view line) {
      ++count;
      are_objects &= Trim(line).starts_with('{') && Trim(line).ends_with('}');
    });
    if (!are_objects) return nullptr;

    std::unique_ptr<arrow::json::BlockParser> parser;
    Check(arrow::json::BlockParser::Make(Pool(), parsing_, &parser));
    ArrayPtr parsed;
    if (!parser->Parse(std::make_shared<arrow::Buffer>(lines)).ok() ||
        !parser->Finish(&parsed).ok() || parser->num_rows() != count) {
      return nullptr;
    }
    arrow::ArrayVector columns = ChildrenOf(*parsed);
    try {
      for (size_t i = 0; i < columns.size(); ++i) {
        columns[i] = Convert(columns[i], decoding_.wanted[i], cells_);
      }
    } catch (const UnfitCell&) {
      return nullptr;
    }
    return arrow::RecordBatch::Make(schema_, count, columns);
  }

  RecordBatchPtr ReadEachLine(std::string_view lines) {
    std::deque<Json> trees;
    std::vector<JsonItem> objects;
    ForEachLine(lines, [&](std::string_view line) {
      const size_t start = line.data() - lines.data();
      try {
        for (const Json& object : RowsOf(trees.emplace_back(Json::Parse(line)))) {
          objects.push_back({&object, start});
        }
      } catch (const Error& error) {
        ++cells_.ignored_errors;
        if (json_.ignores_errors) return;
        file_.FailAt(start, fmt::format("{} {}. Each line must hold one whole object, as `jq -c` "
                                        "writes them; ignore_parse_errors skips those that do not.",
                                        Excerpt(line), error.what()));
      }
    });
    try {
      JsonColumns columns{cells_, json_.needs_all_fields};
      return arrow::RecordBatch::Make(schema_, std::ssize(objects),
                                      columns.FieldsOf(objects, decoding_.wanted));
    } catch (const UnfitCell& unfit) {
      file_.FailAt(unfit.index(), unfit.what());
    }
  }

  /// A document that wraps its rows, or spells their fields otherwise, reads as nothing but NULLs.
  void WarnOfOtherFields(std::string_view lines) const {
    const std::string_view line = lines.substr(0, lines.find_first_of("\r\n"));
    Names found;
    try {
      const Json first = Json::Parse(line);
      const std::span<const Json> rows = RowsOf(first);
      if (rows.empty()) return;
      for (const Json& field : rows.front().items) found.push_back(field.key);
    } catch (const Error&) {
      return;  // The line is blank, or its error is ignored.
    }
    const Names declared = NamesOf(decoding_.stored);
    if (found.empty() || declared.empty()) return;
    if (std::ranges::find_first_of(found, declared) != found.end()) return;
    LogWarning(fmt::format(
        "The first row of {} has none of the fields ({}), which are read as NULL. It is {}.",
        Printable(decoding_.path), Join(declared), Excerpt(line)));
  }

  /// As in Flink, a line may also hold an array of objects.
  static std::span<const Json> RowsOf(const Json& line) {
    const auto rows = line.kind == Json::Kind::kArray ? std::span(line.items) : std::span(&line, 1);
    for (const Json& row : rows) {
      if (row.kind != Json::Kind::kObject) Fail(ErrorKind::kData, "is not an object");
    }
    return rows;
  }

  Decoding decoding_;
  const JsonOptions& json_;
  TextFile file_;
  CellParser cells_;
  std::shared_ptr<arrow::Schema> schema_;
  arrow::json::ParseOptions parsing_;
  bool is_at_start_ = false;
};

}  // namespace

std::unique_ptr<Decoder> DecodeJson(Decoding decoding) {
  return std::make_unique<JsonDecoder>(std::move(decoding));
}

}  // namespace tailrace::files
