#include "files/format/conform.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/bitmap_ops.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "files/format/spelling.h"

namespace tailrace::files {
namespace {

using Id = DataType::Id;

bool IsNumber(TypeFamily family) {
  return family == TypeFamily::kExactNumber || family == TypeFamily::kFloat;
}

ArrayPtr ConformTimestamps(const ArrayPtr& values, const DataType& declared, const TimeZone& zone,
                           bool all_are_instants) {
  // Arrow's cast only relabels a zone.
  ArrayPtr cast = CastExactly(values, declared);
  const bool wants_instants = declared.id() == Id::kTimestampLtz;
  const auto& found = static_cast<const arrow::TimestampType&>(*values->type());
  if (wants_instants == (all_are_instants || !found.timezone().empty())) return cast;

  const ZoneShift shift(zone, *cast->type());
  arrow::TimestampBuilder shifted(cast->type(), Pool());
  Check(shifted.Reserve(cast->length()));
  for (const auto ticks : static_cast<const arrow::TimestampArray&>(*cast)) {
    if (!ticks) {
      shifted.UnsafeAppendNull();
    } else if (const auto moved =
                   wants_instants ? shift.ToInstant(*ticks) : shift.ToWallClock(*ticks)) {
      shifted.UnsafeAppend(*moved);
    } else {
      std::string time;
      SpellerOf(*values, Spelling::kSql)(shifted.length(), time);
      Fail(ErrorKind::kData, "the zone {} skips or repeats {}", zone.name(), time);
    }
  }
  return Unwrap(shifted.Finish());
}

ArrayPtr ConformNested(const arrow::Array& values, const DataType& declared, const TimeZone& zone,
                       bool all_are_instants) {
  const arrow::ArrayVector found = ChildrenOf(values);
  arrow::ArrayVector children;
  for (const auto& [name, type] : declared.children()) {
    const size_t index =
        declared.id() == Id::kStruct
            ? static_cast<const arrow::StructType&>(*values.type()).GetFieldIndex(name)
            : children.size();
    children.push_back(Conform(found.at(index), type, zone, all_are_instants));
  }
  return WithChildren(values, declared, children);
}

}  // namespace

ZoneShift::ZoneShift(const TimeZone& zone, const arrow::DataType& timestamps)
    : zone_(zone), ticks_per_second_(TicksPerSecond(timestamps)) {}

std::optional<int64_t> ZoneShift::ToInstant(int64_t ticks) const { return Shift(ticks, true); }

std::optional<int64_t> ZoneShift::ToWallClock(int64_t ticks) const { return Shift(ticks, false); }

std::optional<int64_t> ZoneShift::Shift(int64_t ticks, bool to_instant) const {
  const int64_t seconds = (ticks / ticks_per_second_) - (ticks % ticks_per_second_ < 0 ? 1 : 0);
  int64_t micros = 0;
  if (__builtin_mul_overflow(seconds, kMicrosPerSecond, &micros)) return std::nullopt;
  const auto apply = [&](const auto& moved) -> std::optional<int64_t> {
    if (!moved) return std::nullopt;
    const int64_t offset = (moved->micros - micros) / kMicrosPerSecond * ticks_per_second_;
    return __builtin_add_overflow(ticks, offset, &ticks) ? std::nullopt : std::optional(ticks);
  };
  return to_instant ? apply(zone_.ToInstant({micros})) : apply(zone_.ToWallClock({micros}));
}

bool CanConform(const DataType& found, const DataType& declared) {
  const TypeFamily from = FamilyOf(found);
  const TypeFamily to = FamilyOf(declared);
  if (from == TypeFamily::kNull) return true;
  if (from != TypeFamily::kNested) {
    return from == to || to == TypeFamily::kText || (IsNumber(from) && IsNumber(to)) ||
           (from == TypeFamily::kText && to == TypeFamily::kBinary);
  }
  return found.id() == declared.id() &&
         std::ranges::all_of(declared.children(), [&](const Field& wanted) {
           const auto has = std::ranges::find(found.children(), wanted.name, &Field::name);
           return has != found.children().end() && CanConform(has->type, wanted.type);
         });
}

ArrayPtr Conform(const ArrayPtr& values, const DataType& declared, const TimeZone& zone,
                 bool all_are_instants) {
  const arrow::Type::type found = values->type_id();
  if (found == arrow::Type::NA) {
    return Unwrap(arrow::MakeArrayOfNull(ToArrow(declared), values->length(), Pool()));
  }
  switch (FamilyOf(declared)) {
    case TypeFamily::kNested:
      return ConformNested(*values, declared, zone, all_are_instants);
    case TypeFamily::kTimestamp:
      return ConformTimestamps(values, declared, zone, all_are_instants);
    case TypeFamily::kText:
      if (arrow::is_binary_like(found) || found == arrow::Type::FIXED_SIZE_BINARY) break;
      return SpellAll(*values, SpellerOf(*values, Spelling::kSql));
    default:
      break;
  }
  return CastExactly(values, declared);
}

void CheckLimits(const ArrayPtr& values, const Field& declared) {
  const auto& [name, type] = declared;
  if (!type.nullable() && values->null_count() > 0) {
    Fail(ErrorKind::kData, "'{}' is declared not_null(), and holds NULL.", name);
  }
  if (type.id() == Id::kFixedSizeString) {
    for (const auto text : static_cast<const arrow::StringArray&>(*values)) {
      if (!text || CountCharacters(*text) <= type.length()) continue;
      Fail(ErrorKind::kData, "'{}' holds text that is too long for {}. Declare it string().", name,
           type.ToString());
    }
  }
  if (type.children().empty()) return;
  // What lies under a NULL does not count.
  const ArrayPtr present = CallKernel("drop_null", {values}).make_array();
  const arrow::ArrayVector children = ChildrenOf(*present);
  for (size_t i = 0; i < children.size(); ++i) {
    const Field& child = type.children()[i];
    CheckLimits(children[i], {name + '.' + child.name, child.type});
  }
}

arrow::ArrayVector ChildrenOf(const arrow::Array& nested) {
  if (nested.type_id() == arrow::Type::STRUCT) {
    return static_cast<const arrow::StructArray&>(nested).fields();
  }
  const auto& lists = static_cast<const arrow::ListArray&>(nested);
  const int32_t first = lists.value_offset(0);
  const ArrayPtr items = lists.values()->Slice(first, lists.value_offset(lists.length()) - first);
  return nested.type_id() == arrow::Type::MAP ? ChildrenOf(*items) : arrow::ArrayVector{items};
}

ArrayPtr WithChildren(const arrow::Array& nested, const DataType& type,
                      const arrow::ArrayVector& children) {
  std::shared_ptr<arrow::Buffer> validity;
  if (nested.null_count() > 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(Pool(), nested.null_bitmap_data(),
                                                  nested.offset(), nested.length()));
  }
  std::vector<int32_t> offsets;
  if (type.id() != Id::kStruct) {
    const auto* const own = nested.data()->GetValues<int32_t>(1);
    for (int64_t i = 0; i <= nested.length(); ++i) offsets.push_back(own[i] - own[0]);
  }
  return MakeNested(type, nested.length(), std::move(validity),
                    arrow::Buffer::FromVector(std::move(offsets)), children);
}

ArrayPtr MakeNested(const DataType& type, int64_t length, std::shared_ptr<arrow::Buffer> validity,
                    std::shared_ptr<arrow::Buffer> offsets, const arrow::ArrayVector& children) {
  const auto nested = arrow::ArrayData::Make(ToArrow(type), length, {std::move(validity)});
  for (const ArrayPtr& child : children) nested->child_data.push_back(child->data());
  if (type.id() != Id::kStruct) nested->buffers.push_back(std::move(offsets));
  if (type.id() == Id::kMap) {
    nested->child_data = {arrow::ArrayData::Make(
        nested->type->field(0)->type(), children[0]->length(), {nullptr}, nested->child_data, 0)};
  }
  return arrow::MakeArray(nested);
}

}  // namespace tailrace::files
