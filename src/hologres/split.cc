#include "hologres/split.h"

#include "core/stored.h"

namespace tailrace::hologres {

// The stored format: renaming a field here needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, lsn, seen_lsn, written_at, complete_until, not_before,
                                   shortest_ttl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartName, schema, table)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartIdentity, schema, table, table_id, shards)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardSplit, phase, part, root, columns, shard, end_shard,
                                   position, has_delivered, closes_at, closes_after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, opens_at, closes_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownPart, identity, schema_version, definition, window, dormant,
                                   is_drained)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnumeratorState, root, root_columns, parts, ready, held,
                                   unfinished, catching_up, parallelism)

namespace {

constexpr int kFormatVersion = 1;
constexpr const char* kSplit = "hologres-split";
constexpr const char* kEnumerator = "hologres-enumerator";

}  // namespace

Split Serialize(const ShardSplit& split) { return Pack(kFormatVersion, kSplit, split); }

ShardSplit ParseSplit(const Split& bytes) {
  return UnpackAs<ShardSplit>(kFormatVersion, kSplit, bytes);
}

std::string Serialize(const EnumeratorState& state) {
  return Pack(kFormatVersion, kEnumerator, state);
}

EnumeratorState ParseEnumeratorState(const std::string& bytes) {
  return UnpackAs<EnumeratorState>(kFormatVersion, kEnumerator, bytes);
}

}  // namespace tailrace::hologres
