#include <arrow/array.h>
#include <arrow/json/from_string.h>

#include <map>
#include <random>

#include "core/arrow_bridge.h"
#include "core/row_bytes.h"
#include "state/bags.h"
#include "state/sort_key.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

std::mt19937 Seeded() { return std::mt19937(1); }  // NOLINT(*-msc32-c,*-msc51-cpp,*-generator-seed)

Names SaveAll(KeyedState& state) {
  Names saves;
  for (int group = 0; group < kKeyGroups; ++group) saves.push_back(state.SaveChanges(group));
  std::erase(saves, "");
  return saves;
}

TEST(KeyedState, ItsSavesRestoreItInAnotherInstance) {
  std::mt19937 random = Seeded();
  KeyedState state;
  KeyedState copy;
  std::map<std::string, std::string> model;
  for (int save = 0; save < 6; ++save) {
    // The tables grow, and then shrink again.
    for (int change = 0; change < 20'000; ++change) {
      const std::string key = std::to_string(random() % 20'000);
      const size_t size = save > 1 && random() % 20 > 0 ? 0 : (random() % 3) * (random() % 700);
      state.Put(StateKey(key), model[key] = std::string(size, static_cast<char>(random())));
    }
    for (const std::string& saved : SaveAll(state)) copy.Restore(saved);
    for (const auto& [key, value] : model) ASSERT_EQ(copy.Get(StateKey(key)), value) << key;
  }
  const int64_t live =
      std::ranges::count_if(model, [](const auto& entry) { return !entry.second.empty(); });
  EXPECT_EQ(state.CountKeys(), live);
  EXPECT_EQ(copy.CountKeys(), live);
}

TEST(KeyedState, ASaveHoldsOnlyWhatChangedSinceTheLastSaveOrRestore) {
  KeyedState state;
  KeyedState copy;
  for (int key = 0; key < 5000; ++key) state.Put(StateKey(std::to_string(key)), "old value");
  for (const std::string& saved : SaveAll(state)) copy.Restore(saved);
  for (KeyedState* one : {&state, &copy}) {
    one->Put(StateKey("7"), "new value");
    const std::string saved = Join(SaveAll(*one));
    EXPECT_THAT(saved, testing::HasSubstr("new value"));
    EXPECT_THAT(saved, testing::Not(testing::HasSubstr("old value")));
  }
}

TEST(KeyedState, AKeysGroupIsTheSameInEveryRelease) {
  // XXH3 of no bytes is 0x2d06800538d394c2, as xxHash publishes it.
  EXPECT_EQ(StateKey("").group(), 0xc2 % kKeyGroups);
}

TEST(KeyedState, AWholeSaveTakesThePlaceOfEarlierOnes) {
  KeyedState state;
  KeyedState copy;
  const StateKey gone("gone", 5);
  const StateKey kept("kept", 5);
  state.Put(gone, "value");
  copy.Restore(state.SaveChanges(5));
  state.Erase(gone);
  state.Put(kept, "value");
  copy.Restore(state.SaveAll(5));
  EXPECT_EQ(copy.Get(gone), "");
  EXPECT_EQ(copy.Get(kept), "value");
  EXPECT_EQ(state.SaveChanges(5), "");
}

TEST(KeyedState, AKeyExpiresByItsLastChange) {
  KeyedState state;
  const StateKey old_key("old", 0);
  const StateKey renewed("renewed", 0);
  state.SetTime(10);
  for (const StateKey& key : {old_key, renewed}) state.Put(key, "value");
  state.SetTime(20);
  state.Put(renewed, "value");
  Names forgotten;
  state.Expire(0, 20, [&](const StateKey& key) { forgotten.emplace_back(key.bytes()); });
  EXPECT_EQ(forgotten, Names{"old"});
  EXPECT_EQ(state.Get(old_key), "");
  EXPECT_EQ(state.Get(renewed), "value");
}

TEST(Bags, ALargeOneActsAsASortedMultisetAndLeavesNothingBehind) {
  std::mt19937 random = Seeded();
  const JobContext context;
  OperatorState state("", /*expires=*/false, context);
  Bags bags(state);
  const StateKey key("key");
  std::map<std::string, int64_t> model;
  const auto random_item = [&] {
    const auto number = random() % 3000;
    return std::to_string(number) + std::string(number % 100 == 0 ? 2000 : number % 50, '.');
  };
  const auto add = [&](const std::string& item, int64_t count) {
    ASSERT_EQ(bags.Add(key, item, count), model[item]);
    model[item] += count;
    if (model[item] <= 0) model.erase(item);
  };
  for (int step = 0; step < 12'000; ++step) {
    add(random_item(), random() % 4 < (step < 5000 ? 1 : 3) ? -1 : 1);
    const std::string lowest = random_item();
    const auto found = model.lower_bound(lowest);
    ASSERT_EQ(bags.First(key, lowest), found == model.end() ? "" : found->first);
    ASSERT_EQ(bags.Last(key), model.empty() ? "" : model.rbegin()->first);
  }
  std::vector<std::pair<std::string, int64_t>> items;
  bags.Scan(key, {}, [&](std::string_view item, const Tally& tally) {
    items.emplace_back(item, tally.count);
    return true;
  });
  EXPECT_THAT(items, testing::ElementsAreArray(model));
  state.Account();
  EXPECT_GT((*context.metrics)["state.keys"], 50);

  for (const auto& [item, count] : std::span(items).first(items.size() / 2)) add(item, -count);
  bags.Erase(key);
  state.Account();
  EXPECT_EQ((*context.metrics)["state.keys"], 0);
}

TEST(SortKeys, TheySortAsTheirValuesAndGiveThemBack) {
  const std::vector<std::pair<DataType, std::string>> ascending{
      {DataType::Bool(), "[null, false, true]"},
      {DataType::Int16(), "[null, -32768, -256, -1, 0, 255, 256, 32767]"},
      {DataType::Float32(), "[null, -Inf, -2.5, -1e-40, 0, 1e-40, 2.5, Inf, NaN]"},
      {DataType::Decimal(30, 0), R"([null, "-1e25", "-1", "0", "1", "1e25"])"},
      {DataType::String(),
       R"([null, "", "\u0000", "\u0000\u0001", "\u0001", "a", "a\u0000", "é"])"},
      {DataType::FixedSizeBinary(2), R"([null, "az", "ba"])"},
  };
  for (const auto& [type, json] : ascending) {
    const auto values = Unwrap(arrow::json::ArrayFromJSONString(ToArrow(type), json));
    RowEncoder encode({values});
    const SortKeyCodec up(type);
    const SortKeyCodec down(type, /*descending=*/true, /*nulls_first=*/false);
    Names rising(values->length());
    Names falling(values->length());
    for (int64_t row = 0; row < values->length(); ++row) {
      up.AppendKey(encode(row), rising[row]);
      down.AppendKey(encode(row), falling[row]);
      if (row == 0) continue;
      EXPECT_LT(rising[row - 1] + "\xFF", rising[row]) << json << row;
      EXPECT_GT(falling[row - 1], falling[row] + "\xFF") << json << row;
      std::string value;
      up.AppendValue(rising[row], value);
      EXPECT_EQ(value, encode(row)) << json << row;
    }
  }
}

}  // namespace
}  // namespace tailrace::test
