#include "plan/flink_sql/script.h"

#include "plan/flink_sql/query.h"
#include "plan/flink_sql/settings.h"
#include "plan/flink_sql/spelling.h"
#include "plan/flink_sql/updates.h"
#include "plan/optimizer.h"

namespace tailrace::flink_sql {
namespace {

constexpr const char* kMaterialize = "table.exec.sink.upsert-materialize";

bool Holds(const Options& settings, const char* key, std::string_view value) {
  const auto found = settings.find(key);
  return found != settings.end() && AsciiUpper(Trim(found->second)) == value;
}

SinkNeeds NeedsOf(const Insert& insert, bool is_batch, const FindNeeds& find_needs) {
  SinkNeeds declared = insert.sink->declared_needs();
  if (!UpdatesOnFlink(insert.plan, is_batch)) return declared;
  WriteRequest request = RequestFor(insert.plan);
  if (request.change_mode == ChangeMode::kInsertOnly) {
    request.change_mode = ChangeMode::kRetract;
    try {
      insert.sink->Validate(request);
    } catch (const Error& error) {
      Refuse("this write in streaming mode, where it revises even the rows of a frame that ends",
             fmt::format("{} Or run it as a job of its own, in batch mode.", error.what()));
    }
  }
  return declared.key.empty() ? find_needs(*insert.sink, request) : declared;
}

/// True if the sink can apply the changes as they come, with no step to put them in order.
bool TakesChangesAsTheyCome(const Plan& plan, const SinkNeeds& needs) {
  const Names& key = plan->output.key;
  return needs.key.empty() || needs.ignores_retractions ||
         (KeepsKeyOrder(plan) && ContainsAll(key, needs.key) && ContainsAll(needs.key, key));
}

Retractions RetractionsFor(const Plan& plan, const SinkNeeds& needs, bool materializes) {
  if (needs.key.empty()) return Retractions::kWhole;
  if (!materializes) return needs.whole_retractions ? Retractions::kWhole : Retractions::kByKey;
  if (plan->output.starts_mid_history) {
    Refuse(
        "a stream that starts mid-history in a job that writes by another key than its rows', "
        "as it would drop the retractions of earlier rows",
        "Read with binlog_startup_mode='INITIAL'.");
  }
  return Retractions::kExact;
}

Script Finish(Options settings, const Catalog& catalog, std::string last) {
  // A bundle hides the moment at which a row's matches have all been retracted.
  if (catalog.Has(Memory::kLastMatches) &&
      Holds(settings, "table.exec.mini-batch.enabled", "TRUE")) {
    Refuse("a lookup with several matches on an updating stream in mini-batches",
           "Set table.exec.mini-batch.enabled to false.");
  }
  if (catalog.Has(Memory::kLastMatches)) settings["table.exec.mini-batch.enabled"] = "false";
  Script script{std::move(settings), catalog.statements(), catalog.secrets()};
  script.statements.push_back(std::move(last));
  for (auto& [key, value] : script.settings) {
    if (!IsSecretSetting(key)) continue;
    script.secrets.push_back(fmt::format("the setting '{}'", key));
    value = "******";
  }
  return script;
}

}  // namespace

std::string Script::ToString() const {
  std::string text;
  for (const auto& [key, value] : settings) {
    text += fmt::format("SET {} = {};\n", SpellText(key), SpellText(value));
  }
  for (const std::string& statement : statements) text += fmt::format("\n{};\n", statement);
  return text;
}

Script WriteScript(const std::vector<Insert>& inserts, const Options& config,
                   const FindNeeds& find_needs) {
  const JobConfig job = JobConfig::Parse(config);
  const auto is_bounded = [](const Insert& insert) { return insert.plan->output.bounded; };
  Options settings = SettingsFor(config, job, std::ranges::all_of(inserts, is_bounded));
  Catalog catalog;
  const QueryContext context{catalog, job.time_zone, IsBatch(settings)};

  std::vector<Plan> plans;
  std::vector<SinkNeeds> needs;
  bool is_in_order = true;
  for (const Insert& insert : inserts) {
    plans.push_back(insert.plan);
    needs.push_back(NeedsOf(insert, context.is_batch, find_needs));
    is_in_order &= !UpdatesOnFlink(insert.plan, context.is_batch) ||
                   TakesChangesAsTheyCome(insert.plan, needs.back());
  }
  OptimizeForSinks(plans, needs, job);  // It refuses what no engine could make right.
  // Flink's step that orders changes for a sink finds a retraction's row by all of its values.
  settings.try_emplace(kMaterialize, is_in_order ? "NONE" : "AUTO");
  const bool materializes = !is_in_order || !Holds(settings, kMaterialize, "NONE");

  Names statements;
  for (size_t i = 0; i < inserts.size(); ++i) {
    const Plan& plan = plans[i];
    const Retractions needed = RetractionsFor(plan, needs[i], materializes);
    const std::string query = WriteQuery(plan, needed, needs[i].key, context);
    const bool reinserts = UpdatesOnFlink(plan, context.is_batch) &&
                           (needed != Retractions::kByKey || !UpdatesInPlace(plan));
    const std::string table =
        catalog.AddSink(*inserts[i].sink, plan->output.schema, needs[i].key, reinserts);
    statements.push_back(fmt::format("INSERT INTO {}\n{}", table, query));
  }
  return Finish(std::move(settings), catalog,
                statements.size() == 1 ? statements.front()
                                       : fmt::format("EXECUTE STATEMENT SET BEGIN\n{};\nEND",
                                                     Join(statements, ";\n")));
}

Script WriteScript(const Plan& plan, const Options& config) {
  const JobConfig job = JobConfig::Parse(config);
  Optimize(plan, job, /*peek=*/false);
  Options settings = SettingsFor(config, job, plan->output.bounded);
  Catalog catalog;
  std::string query =
      WriteQuery(plan, Retractions::kWhole, {}, {catalog, job.time_zone, IsBatch(settings)});
  return Finish(std::move(settings), catalog, std::move(query));
}

}  // namespace tailrace::flink_sql
