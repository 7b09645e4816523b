#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>

#include <map>
#include <random>
#include <set>

#include "connector/merge.h"
#include "core/arrow_bridge.h"
#include "core/row_bytes.h"
#include "support/changes.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

TEST(RowBytes, EveryLayoutComesBackAndOnlyTheSameRowsHaveTheSameBytes) {
  const DataType text = DataType::String();
  const std::vector<std::pair<DataType, std::string>> samples{
      {DataType::Bool(), "[true, false, null, true]"},
      {DataType::Decimal(5, 1), R"(["9.0", "0.0", null, "-1.5"])"},
      {text, R"(["x", "", null, "ab"])"},
      {DataType::List(text), R"([["x"], [], null, [null], [""], ["a", "b"], ["ab", ""]])"},
      {DataType::Map(text, DataType::Int8()), R"([[["x", 1]], [], null, [["k", null]]])"},
      {DataType::Struct({{"a", text}, {"b", DataType::Null()}}),
       R"([["x", null], [null, null], null, ["y", null]])"},
  };
  for (const auto& [type, json] : samples) {
    const auto values = Unwrap(arrow::json::ArrayFromJSONString(ToArrow(type), json))->Slice(1);
    RowEncoder encode({values});
    RowBuilder builder(ToArrow(Schema{{"v", type}}));
    std::set<std::string> distinct;
    for (int64_t row = 0; row < values->length(); ++row)
      builder.Append(*distinct.emplace(encode(row)).first);
    const ChangeBatch built(builder.Finish());
    EXPECT_EQ(std::ssize(distinct), values->length()) << json;
    EXPECT_EQ(FlawOf(built), "") << json;
    EXPECT_TRUE(built.rows()->column(0)->Equals(values)) << json;
  }
}

/// Applies changes as a table with these rules would.
struct ModelTable {
  void Apply(const Change& change) {
    const int64_t key = rules.keys_are_independent ? change.id : change.id / 2;
    if (IsRetraction(change.kind)) {
      rows.erase(key);
    } else if (const auto [row, is_new] = rows.try_emplace(key, change.value, 0);
               !is_new && !rules.keeps_first) {
      row->second = {change.value, rules.merges ? row->second.second : row->second.second + 1};
      if (rules.replaces_whole_row && rules.merges) row->second.second = 0;
    }
  }

  MergeRules rules;
  /// The second part stands for the columns that are not written.
  std::map<int64_t, std::pair<std::optional<int64_t>, int>> rows{{0, {0, 7}}, {1, {1, 7}}};
};

TEST(MergeChanges, ItsRoundsHaveTheEffectOfTheChangesOneByOne) {
  std::mt19937 random(2);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  for (int trial = 0; trial < 3000; ++trial) {
    const bool keeps_first = random() % 3 == 0;
    const MergeRules rules{random() % 2 == 0, keeps_first, !keeps_first && random() % 2 == 0,
                           random() % 3 != 0};
    Changes changes;
    for (int64_t i = 0; i < 12; ++i)
      changes.push_back(
          {static_cast<RowKind>(random() % 4), static_cast<int64_t>(random() % 4), i});
    ModelTable expected{rules};
    for (const Change& change : changes) expected.Apply(change);

    ModelTable merged{rules};
    const std::vector<Round> rounds = MergeChanges(ToBatch(changes), {"id"}, rules);
    for (const Round& round : rounds) {
      for (const std::vector<int32_t>& part : {round.retractions, round.additions}) {
        std::set<int64_t> keys;
        for (const int32_t row : part) {
          ASSERT_TRUE(keys.insert(changes[row].id).second);
          merged.Apply(changes[row]);
        }
      }
    }
    ASSERT_EQ(merged.rows, expected.rows) << "trial " << trial << testing::PrintToString(changes);
    if (rules.merges && rules.keys_are_independent) {
      ASSERT_EQ(rounds.size(), 1);
    }
  }
}

TEST(WithoutReplacedRows, OnlyTheFirstHalfOfAnUpdateThatKeepsItsKeyGoes) {
  const Changes changes{{kUpdateBefore, 1, 0}, {kUpdateBefore, 2, 0}, {kUpdateAfter, 2, 1},
                        {kUpdateAfter, 3, 1},  {kUpdateBefore, 3, 1}, {kUpdateAfter, 1, 2},
                        {kDelete, 2, 1},       {kUpdateAfter, 2, 2},  {kUpdateBefore, 2, 2}};
  Changes expected = changes;
  expected.erase(expected.begin() + 1);
  EXPECT_EQ(ChangesOf(WithoutReplacedRows(ToBatch(changes), {"id"})), expected);
}

TEST(WithoutReplacedRows, ChangesWithANullKeyAreLeftForTheSinkToJudge) {
  const Changes changes{{kUpdateBefore, 1, {}}, {kUpdateAfter, 1, {}}};
  EXPECT_EQ(ChangesOf(WithoutReplacedRows(ToBatch(changes), {"value"})), changes);
}

}  // namespace
}  // namespace tailrace::test
