#include "hologres/split.h"

#include "core/stored.h"

namespace tailrace::hologres {

// The stored format: renaming or moving a field here needs a new version.
// NOLINTBEGIN(misc-use-internal-linkage): the JSON library finds these by their namespace.

// There can be tens of thousands of these two, so they are stored without names.
void to_json(nlohmann::json& stored, const Position& at) {
  stored = {at.lsn, at.seen_lsn, at.written_at, at.complete_until, at.not_before, at.shortest_ttl};
}
void from_json(const nlohmann::json& stored, Position& at) {
  at = {stored.at(0), stored.at(1), stored.at(2), stored.at(3), stored.at(4), stored.at(5)};
}
void to_json(nlohmann::json& stored, const DormantShard& dormant) {
  stored = {dormant.shard, dormant.table_id, dormant.position};
}
void from_json(const nlohmann::json& stored, DormantShard& dormant) {
  dormant = {stored.at(0), stored.at(1), stored.at(2)};
}
// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartName, schema, table)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartIdentity, schema, table, table_id, shards)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardSplit, phase, part, root, columns, shard, end_shard,
                                   position, has_delivered, closes_at, closes_after, is_woken,
                                   is_abandoned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownPart, identity, schema_version, definition, dormant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnumeratorState, root, root_columns, columns, not_before, parts,
                                   ready, held, unfinished, catching_up, most_readers)

namespace {

constexpr int kFormatVersion = 1;
constexpr const char* kSplit = "hologres-split";
constexpr const char* kEnumerator = "hologres-enumerator";

}  // namespace

void ShardSplit::RestartIn(int64_t table_id) {
  part.table_id = table_id;
  // Its times stay: the new log is younger, so they still tell whether any of it may have expired.
  position.lsn = position.seen_lsn = position.written_at = closes_after = 0;
}

ShardSplit EnumeratorState::SplitOf(const KnownPart& part, const DormantShard& dormant) const {
  ShardSplit split{ShardSplit::Phase::kBinlog, part.identity,   root.table, columns, dormant.shard,
                   dormant.shard + 1,          dormant.position};
  split.part.table_id = dormant.table_id;
  return split;
}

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
