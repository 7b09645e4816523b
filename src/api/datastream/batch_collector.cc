#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <cmath>
#include <ranges>

#include "api/datastream/rows.h"
#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "memory/arrow_import.h"

namespace tailrace::datastream {
namespace {

using enum DataType::Id;

/// The value as the one alternative that `type` takes.
template <typename T>
const T& Expect(const Value& value, const DataType& type) {
  if (const auto* content = std::get_if<T>(&value)) return *content;
  Fail(ErrorKind::kInvalidType, "the value is not of the kind that {} takes",
       type.Nullable().ToString());
}

void RequireFit(bool fits, const DataType& type) {
  if (!fits) Fail(ErrorKind::kData, "the value does not fit {}", type.ToString());
}

template <typename Builder>
void AppendInteger(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  const int64_t number = Expect<int64_t>(value, type);
  RequireFit(std::in_range<typename Builder::value_type>(number), type);
  Check(static_cast<Builder&>(builder).Append(static_cast<Builder::value_type>(number)));
}

template <typename Builder>
void AppendFloat(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  const auto* whole = std::get_if<int64_t>(&value);
  const double number = whole ? static_cast<double>(*whole) : Expect<double>(value, type);
  const auto rounded = static_cast<Builder::value_type>(number);
  RequireFit(std::isfinite(rounded) == std::isfinite(number), type);
  RequireFit(!whole || (rounded < 0x1p63 && static_cast<int64_t>(rounded) == *whole), type);
  Check(static_cast<Builder&>(builder).Append(rounded));
}

/// Through Arrow's checked cast, which is slower.
void AppendCast(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  std::shared_ptr<arrow::Scalar> scalar;
  try {
    scalar = ToScalar(value, type);
  } catch (const Error&) {
    RequireFit(false, type);
  }
  Check(builder.AppendScalar(*scalar));
}

template <typename Temporal>
void AppendMicros(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  const int64_t micros = Expect<Temporal>(value, type).micros;
  int64_t step = 1;
  for (int digits = type.precision(); digits < 6; ++digits) step *= 10;
  RequireFit(micros % step == 0, type);
  if (type.id() == kTime || type.precision() <= 3 || type.precision() > 6) {
    AppendCast(value, type, builder);
  } else {
    Check(static_cast<arrow::TimestampBuilder&>(builder).Append(micros));
  }
}

void AppendValue(const Value& value, const DataType& type, arrow::ArrayBuilder& builder);

void AppendPart(const Value& value, const Field& part, arrow::ArrayBuilder& builder) {
  RequireFit(part.type.nullable() || !value.is_null(), part.type);
  AppendValue(value, part.type, builder);
}

void AppendList(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  auto& lists = static_cast<arrow::ListBuilder&>(builder);
  Check(lists.Append());
  for (const Value& item : Expect<Values>(value, type)) {
    AppendPart(item, type.children()[0], *lists.value_builder());
  }
}

void AppendMap(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  auto& maps = static_cast<arrow::MapBuilder&>(builder);
  Check(maps.Append());
  for (const auto& [key, item] : Expect<Map>(value, type).entries) {
    RequireFit(!key.is_null(), type);
    AppendPart(key, type.children()[0], *maps.key_builder());
    AppendPart(item, type.children()[1], *maps.item_builder());
  }
}

void AppendStruct(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  const auto& fields = Expect<Struct>(value, type).fields;
  RequireFit(std::ranges::equal(std::views::keys(fields), NamesOf(type.children())), type);
  auto& structs = static_cast<arrow::StructBuilder&>(builder);
  Check(structs.Append());
  for (int i = 0; i < std::ssize(fields); ++i) {
    AppendPart(fields[i].second, type.children()[i], *structs.field_builder(i));
  }
}

// NOLINTBEGIN(readability-avoid-return-with-void-value): a line for each type.
void AppendValue(const Value& value, const DataType& type, arrow::ArrayBuilder& builder) {
  if (value.is_null()) return Check(builder.AppendNull());
  switch (type.id()) {
    case kBool:
      return Check(static_cast<arrow::BooleanBuilder&>(builder).Append(Expect<bool>(value, type)));
    case kInt8:
      return AppendInteger<arrow::Int8Builder>(value, type, builder);
    case kInt16:
      return AppendInteger<arrow::Int16Builder>(value, type, builder);
    case kInt32:
      return AppendInteger<arrow::Int32Builder>(value, type, builder);
    case kInt64:
      return AppendInteger<arrow::Int64Builder>(value, type, builder);
    case kFloat32:
      return AppendFloat<arrow::FloatBuilder>(value, type, builder);
    case kFloat64:
      return AppendFloat<arrow::DoubleBuilder>(value, type, builder);
    case kDecimal:
      if (!std::holds_alternative<int64_t>(value)) Expect<Decimal>(value, type);
      return AppendCast(value, type, builder);
    case kFixedSizeString:
      RequireFit(CountCharacters(Expect<std::string>(value, type)) <= type.length(), type);
      [[fallthrough]];
    case kString:
      return Check(
          static_cast<arrow::StringBuilder&>(builder).Append(Expect<std::string>(value, type)));
    case kBinary:
      return Check(
          static_cast<arrow::BinaryBuilder&>(builder).Append(Expect<Bytes>(value, type).data));
    case kFixedSizeBinary:
      Expect<Bytes>(value, type);
      return AppendCast(value, type, builder);
    case kDate:
      return Check(
          static_cast<arrow::Date32Builder&>(builder).Append(Expect<Date>(value, type).days));
    case kTime:
      return AppendMicros<Time>(value, type, builder);
    case kTimestamp:
      return AppendMicros<Timestamp>(value, type, builder);
    case kTimestampLtz:
      return AppendMicros<Instant>(value, type, builder);
    case kList:
      return AppendList(value, type, builder);
    case kMap:
      return AppendMap(value, type, builder);
    case kStruct:
      return AppendStruct(value, type, builder);
    case kNull:
      return RequireFit(false, type);
  }
}
// NOLINTEND(readability-avoid-return-with-void-value)

template <typename Work>
void ForColumn(const Field& field, Work work) {
  try {
    work();
  } catch (const Error& error) {
    Fail(error.kind(), "The column '{}' cannot take a row: {}.", field.name, error.what());
  }
}

template <typename Work>
void Recording(std::exception_ptr& refusal, Work work) {
  if (refusal) std::rethrow_exception(refusal);
  try {
    work();
  } catch (...) {
    refusal = std::current_exception();
    throw;
  }
}

/// Arrow would also cast text to a number, or an instant to a wall-clock time.
bool AreOfOneKind(const DataType& given, const DataType& declared) {
  return given.id() == kNull ||
         (FamilyOf(given) == FamilyOf(declared) &&
          (given.id() == kTimestampLtz) == (declared.id() == kTimestampLtz) &&
          std::ranges::equal(given.children(), declared.children(), AreOfOneKind, &Field::type,
                             &Field::type));
}

}  // namespace

void CheckNotNull(const ChangeBatch& changes, const Schema& schema) {
  for (int column = 0; column < std::ssize(schema); ++column) {
    const ArrayPtr values = changes.rows()->column(column);
    if (schema[column].type.nullable() || values->null_count() == 0) continue;
    for (int64_t row = 0; row < values->length(); ++row) {
      if (values->IsValid(row) || IsRetraction(changes.kind(row))) continue;
      Fail(ErrorKind::kData, "The column '{}' is declared NOT NULL, and a row has NULL there.",
           schema[column].name);
    }
  }
}

BatchCollector::BatchCollector(Schema schema) : schema_(std::move(schema)) {
  for (const Field& field : schema_) {
    builders_.push_back(Unwrap(arrow::MakeBuilder(ToArrow(field.type))));
  }
}

BatchCollector::~BatchCollector() = default;

void BatchCollector::Collect(std::span<const Value> row, RowKind kind) {
  Recording(refusal_, [&] { Append(row, kind); });
}

void BatchCollector::CollectArrow(ArrowArray* array, ArrowSchema* schema) {
  Recording(refusal_, [&] { AppendArrow(array, schema); });
}

std::vector<ChangeBatch> BatchCollector::Finish() {
  Recording(refusal_, [&] { CloseBatch(); });
  for (const ChangeBatch& batch : batches_) CheckNotNull(batch, schema_);
  return std::exchange(batches_, {});
}

void BatchCollector::Append(std::span<const Value> row, RowKind kind) {
  constexpr size_t kRowsPerBatch = 1 << 16;
  if (row.size() != schema_.size()) {
    Fail(ErrorKind::kInvalidArgument, "A row has {} values for the columns ({}).", row.size(),
         Join(NamesOf(schema_)));
  }
  for (size_t i = 0; i < row.size(); ++i) {
    ForColumn(schema_[i], [&] { AppendValue(row[i], schema_[i].type, *builders_[i]); });
  }
  kinds_.push_back(kind);
  if (kinds_.size() >= kRowsPerBatch && kind != RowKind::kUpdateBefore) CloseBatch();
}

void BatchCollector::AppendArrow(ArrowArray* array, ArrowSchema* schema) {
  const RecordBatchPtr rows = Unwrap(arrow::ImportRecordBatch(array, schema));
  const Schema given = memory::ImportSchema(*rows->schema(), NamesOf(schema_));
  for (size_t i = 0; i < given.size(); ++i) {
    if (AreOfOneKind(given[i].type, schema_[i].type)) continue;
    Fail(ErrorKind::kInvalidType, "The column '{}' is declared as {}, and Arrow gave {}.",
         given[i].name, schema_[i].type.ToString(), given[i].type.ToString());
  }
  CloseBatch();
  std::ranges::move(memory::ImportRows(rows, schema_), std::back_inserter(batches_));
}

void BatchCollector::CloseBatch() {
  if (kinds_.empty()) return;
  arrow::ArrayVector columns;
  for (size_t i = 0; i < schema_.size(); ++i) {
    columns.push_back(Unwrap(builders_[i]->Finish()));
    ForColumn(schema_[i], [&] { Check(columns.back()->ValidateFull()); });
  }
  auto rows = arrow::RecordBatch::Make(ToArrow(schema_), std::ssize(kinds_), std::move(columns));
  batches_.emplace_back(std::move(rows), std::exchange(kinds_, {}));
}

}  // namespace tailrace::datastream
