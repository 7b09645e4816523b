#include "maxcompute/read/split.h"

#include "core/stored.h"

namespace tailrace::maxcompute {

// NOLINTBEGIN(misc-use-internal-linkage): the JSON library finds these by their namespace.
void to_json(nlohmann::json& stored, const StoredType& type) { stored = type.text; }
void from_json(const nlohmann::json& stored, StoredType& type) {
  type = StoredType::Parse(stored.get<std::string>());
}
// NOLINTEND(misc-use-internal-linkage)

// The stored format: renaming a field here needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, label, columns, partition_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Partition, values, modified_at, bytes, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RangeSplit, table, session, partition, next, end, delivered_rows,
                                   is_skipped, removal, uses_storage_api)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SeenPartition, modified_at, was_empty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnumeratorState, table, start, waiting, ready, unfinished, seen)

namespace {

constexpr int kFormatVersion = 1;
constexpr const char* kSplit = "maxcompute-split";
constexpr const char* kEnumerator = "maxcompute-enumerator";

}  // namespace

Split Serialize(const RangeSplit& split) { return Pack(kFormatVersion, kSplit, split); }

RangeSplit ParseSplit(const Split& bytes) {
  return UnpackAs<RangeSplit>(kFormatVersion, kSplit, bytes);
}

std::string Serialize(const EnumeratorState& state) {
  return Pack(kFormatVersion, kEnumerator, state);
}

EnumeratorState ParseEnumeratorState(const std::string& bytes) {
  return UnpackAs<EnumeratorState>(kFormatVersion, kEnumerator, bytes);
}

}  // namespace tailrace::maxcompute
