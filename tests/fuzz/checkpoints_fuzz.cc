// What a checkpoint's folder holds: the job's file, the log's records, and the state, rows and
// splits in those. Inputs get their checksums here, or nothing would get past them.

#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "checkpoint/job_folder.h"
#include "checkpoint/record_log.h"
#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "core/seal.h"
#include "core/stored_changes.h"
#include "files/read/split.h"
#include "hologres/split.h"
#include "maxcompute/read/split.h"
#include "postgres/split.h"
#include "state/keyed_state.h"
#include "target.h"

namespace tailrace::fuzz {
namespace {

enum Part : uint8_t { kJobFile, kLog, kState, kChanges, kSplit, kParts };

void ReadJobFile(Input& input) {
  const bool seals = input.Choice(2) == 1;
  const std::string_view text = input.Piece();
  ParseJobFile(seals ? fmt::format("{:016x}\n{}", StableHash(text), text) : text);
}

/// Each piece but the last is a record's label and body. The last is a tail as it is.
void ReadLog(Input& input) {
  constexpr size_t kLabelBytes = 13;
  std::string log;
  Names bodies;
  std::string_view piece = input.Piece();
  for (; input.has_more(); piece = input.Piece()) {
    ByteReader record(piece);
    std::string frame(record.Take(kLabelBytes));
    AppendBigEndian(frame, uint64_t{record.rest().size()});
    AppendBigEndian(frame, StableHash(frame) ^ StableHash(record.rest()));
    log += frame + bodies.emplace_back(record.rest());
  }
  log += piece;

  size_t count = 0;
  LogPosition next = 0;
  const LogPosition end = ParseRecords(log, 0, [&](const Record& record) {
    Require(record.position == std::exchange(next, record.end), "records do not adjoin");
    Require(count >= bodies.size() || record.body == bodies[count], "another body");
    ++count;
  });
  Require(count >= bodies.size(), "a whole record was taken for a torn one");
  Require(end == next && end <= std::ssize(log), "the log ends elsewhere");
}

std::map<std::string, std::string> EntriesOf(const KeyedState& state, int group) {
  std::map<std::string, std::string> entries;
  state.ForEach(group, [&](const StateKey& key, std::string_view value) {
    Require(state.Get(key) == value, "a key is listed but not found");
    Require(entries.emplace(key.bytes(), value).second, "a key is listed twice");
  });
  return entries;
}

void RestoreState(Input& input) {
  KeyedState state;
  int group = 0;
  while (input.has_more()) {
    const std::string_view saved = input.Piece();
    state.Restore(saved);
    group = static_cast<uint8_t>(saved.front()) % kKeyGroups;
  }
  const auto entries = EntriesOf(state, group);
  const std::string saved = state.SaveAll(group);
  Surely([&] { state.Restore(saved); });
  Require(EntriesOf(state, group) == entries, "a save gives other entries");
}

void ReadChanges(Input& input) {
  const ChangeBatch changes = LoadChanges(Seal(1, input.Piece()));
  // Sealed values are trusted, but not their layout.
  Require(changes.rows()->Validate().ok(), "columns that do not fit their types");
  RequireValidKinds(changes);
}

/// Each reads a split or an enumerator's state, and stores it again.
using Restorer = std::string (*)(const std::string&);
const auto kRestorers = std::to_array<Restorer>({
    [](const std::string& bytes) {
      return std::visit([](const auto& one) { return Serialize(one); },
                        postgres::ParseSplit(bytes));
    },
    [](const std::string& bytes) { return Serialize(postgres::ParseEnumeratorState(bytes)); },
    [](const std::string& bytes) { return Serialize(hologres::ParseSplit(bytes)); },
    [](const std::string& bytes) { return Serialize(hologres::ParseEnumeratorState(bytes)); },
    [](const std::string& bytes) { return Serialize(maxcompute::ParseSplit(bytes)); },
    [](const std::string& bytes) { return Serialize(maxcompute::ParseEnumeratorState(bytes)); },
    [](const std::string& bytes) { return files::FileSplit::From(bytes).ToBytes(); },
    [](const std::string& bytes) { return files::EnumeratorState::From(bytes).ToBytes(); },
});

/// No split has one. The JSON library would cast it to an integer without looking at its size.
bool HasFloat(const nlohmann::json& json) {
  return json.is_structured() ? std::ranges::any_of(json, HasFloat) : json.is_number_float();
}

void RestoreSplit(Input& input) {
  const Restorer restore = input.OneOf(kRestorers);
  const std::string text(input.Piece());
  if (HasFloat(nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false))) return;
  const std::string stored = restore(text);
  Surely([&] { Require(restore(stored) == stored, "it changes each time that it is stored"); });
}

void Run(Input& input) {
  // In the order of `Part`.
  input.OneOf(std::array{ReadJobFile, ReadLog, RestoreState, ReadChanges, RestoreSplit})(input);
}

Names SplitSeeds() {
  const postgres::Table table{.members = {{}}, .columns = {{.name = "a"}}, .keys = {{{"a"}}}};
  const maxcompute::Table odps{.columns = {{"a", maxcompute::StoredType::Parse("array<int>")}}};
  const hologres::EnumeratorState shards{.parts = {{"t", {.dormant = {{}}}}}, .ready = {{}}};
  return {
      Input::Of({kSplit, 0}, {Serialize(postgres::ScanSplit{table})}),
      Input::Of({kSplit, 0}, {Serialize(postgres::StreamSplit{{{table}}})}),
      Input::Of({kSplit, 1}, {Serialize(postgres::EnumeratorState{.scans = {{table}}})}),
      Input::Of({kSplit, 2}, {Serialize(hologres::ShardSplit{})}),
      Input::Of({kSplit, 3}, {Serialize(shards)}),
      Input::Of({kSplit, 4}, {Serialize(maxcompute::RangeSplit{odps})}),
      Input::Of({kSplit, 5}, {Serialize(maxcompute::EnumeratorState{.seen = {{{"1"}, {}}}})}),
      Input::Of({kSplit, 6}, {files::FileSplit{{"/a"}}.ToBytes()}),
      Input::Of({kSplit, 7}, {files::EnumeratorState{{{}}, {{"/a"}}}.ToBytes()}),
  };
}

std::string ChangesSeed(const DataType& type, const char* json) {
  const auto rows =
      arrow::RecordBatch::Make(ToArrow(Schema{{"a", type}}), 2,
                               {Unwrap(arrow::json::ArrayFromJSONString(ToArrow(type), json))});
  const std::string stored = StoreChanges(ChangeBatch(rows, {RowKind::kDelete, RowKind::kInsert}));
  return Input::Of({kChanges}, {std::string(Unseal(1, stored))});
}

Names Seeds() {
  Names seeds = SplitSeeds();
  const std::string job = Vector("checkpoints/version-1/job-1/job");
  seeds.push_back(Input::Of({kJobFile, 0}, {job}));
  seeds.push_back(Input::Of({kJobFile, 1}, {job.substr(job.find('{'))}));
  const std::string log = Vector("checkpoints/version-1/job-1/0000000000000000000.log");
  seeds.push_back(Input::Of({kLog}, {log.substr(0, 13) + "body", log.substr(0, 200)}));

  KeyedState state;
  for (const char* key : {"a", "b", "c"}) state.Put(StateKey(key, 5), "value");
  const std::string whole = state.SaveAll(5);
  state.Erase(StateKey("a", 5));
  state.Put(StateKey("b", 5), std::string(300, 'x'));
  seeds.push_back(Input::Of({kState}, {whole, state.SaveChanges(5)}));

  seeds.push_back(ChangesSeed(DataType::Int64(), "[1, null]"));
  seeds.push_back(ChangesSeed(DataType::Map(DataType::String(), DataType::Decimal(3, 1)),
                              R"([[["k", "1.5"]], null])"));
  return seeds;
}

const Target kTarget("checkpoints", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
