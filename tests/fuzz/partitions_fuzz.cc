// MaxCompute's partition specs, and the names of Hive's partition folders.

#include "files/partition_path.h"
#include "maxcompute/partition_spec.h"
#include "target.h"

namespace tailrace::fuzz {
namespace {

using maxcompute::Partition;
using maxcompute::PartitionSpec;
using maxcompute::StoredType;

enum Kind : uint8_t { kSpec, kFolder, kKinds };

const maxcompute::Table kTable{
    .label = "t",
    .partition_columns = {{"ds", {StoredType::Kind::kString}}, {"hh", {StoredType::Kind::kBigint}}},
};

/// A partition's own spelling names it, and a read that starts there includes it.
void RequireRoundTrip(const Names& values) {
  const auto spec = PartitionSpec::Parse("partition", "hh=" + values[1] + ",ds=" + values[0]);
  if (!spec.is_literal()) return;
  const PartitionSpec bound = spec.Bind(kTable);
  Require(bound.Prefix() == values, "a spelling names another partition");
  Require(bound.StartsBy(values), "a read leaves out its first partition");
  Require(bound.Select({{values}}, nullptr).size() == 1, "a partition does not match itself");
}

void ParseSpec(Input& input) {
  const PartitionSpec spec = PartitionSpec::Parse("partition", input.Piece()).Bind(kTable);
  std::vector<Partition> partitions;
  while (input.has_more()) {
    const Names values{std::string(input.Piece()), std::string(input.Piece())};
    partitions.push_back({values});
    spec.StartsBy(values);
    if (std::ranges::all_of(values, maxcompute::IsPartitionValue) &&
        !Contains(values[1], '(')) {  // A function may stand only last.
      Surely([&] { RequireRoundTrip(values); });
    }
  }
  std::ranges::sort(partitions, {}, &Partition::values);
  const auto is_empty = [](const Partition& partition) { return partition.values[1].size() == 1; };
  const Names prefix = spec.Prefix();
  for (const Partition& chosen : spec.Select(partitions, is_empty)) {
    Require(std::equal(prefix.begin(), prefix.end(), chosen.values.begin()),
            "a partition outside the prefix was chosen");
  }
}

void ParseFolder(std::string_view name) {
  const auto level = files::LevelOf(name, "null");
  if (!level) return;
  const std::string folder = files::FolderOf(*level, "null");
  Require(!Contains(folder, '/') && !Contains(folder, '\0'), "not the name of one folder");
  const auto again = files::LevelOf(folder, "null");
  Require(again && again->column == level->column && again->value == level->value,
          "a folder names another partition");
}

void Run(Input& input) {
  if (input.Choice(kKinds) == kSpec) {
    ParseSpec(input);
  } else {
    ParseFolder(input.Piece());
  }
}

Names Seeds() {
  Names seeds{Input::Of({kFolder}, {"city=a%2Fb%3d"}), Input::Of({kFolder}, {"city=null"})};
  for (const char* spec : {"ds='20260115',hh=08", "DS=2026*1*/hh", "max_pt()", "hh=max_two_pt()",
                           "ds=max_pt_with_done()"}) {
    seeds.push_back(Input::Of(
        {kSpec}, {spec, "20260115", "08", "20260115.done", "9", "20260116", "10", "9", "-1"}));
  }
  return seeds;
}

const Target kTarget("partitions", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
