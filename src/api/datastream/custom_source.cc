#include "api/datastream/custom_source.h"

#include <atomic>

#include "api/datastream/rows.h"
#include "core/option_reader.h"
#include "memory/content.h"
#include "memory/sequential_source.h"

namespace tailrace::datastream {
namespace {

using Batches = std::vector<ChangeBatch>;

StreamProperties PropertiesOf(const TableSchema& schema, SourceTraits traits) {
  Require(traits.change_mode != ChangeMode::kUpsert || !schema.primary_key().empty(),
          "A source of upserts needs a primary key in its schema.");
  return {schema.fields(), traits.change_mode, traits.bounded, schema.primary_key()};
}

class DataSource final : public memory::SequentialSource {
 public:
  DataSource(const TableSchema& schema, Batches batches)
      : SequentialSource("rows in memory", PropertiesOf(schema, {.bounded = true})),
        batches_(std::move(batches)) {}

  Cursor Open(const JobContext& /*context*/) const override {
    return [this](Deadline, Batches& batches) {
      batches = batches_;
      return false;
    };
  }

  std::string Identity() const override { return memory::DescribeContent(batches_); }

 private:
  Batches batches_;
};

void CheckKinds(const ChangeBatch& batch, ChangeMode mode) {
  Require(mode != ChangeMode::kInsertOnly || batch.inserts_only(),
          "This source updates or deletes a row. Say so in its SourceTraits::change_mode.");
  Require(mode != ChangeMode::kUpsert || !Contains(batch.kinds(), RowKind::kUpdateBefore),
          "A source of upserts has no -U rows. Leave them out, or declare ChangeMode::kRetract.");
}

class CustomSource final : public memory::SequentialSource {
 public:
  CustomSource(std::string name, StreamProperties properties, SourceFunction function)
      : SequentialSource(std::move(name), std::move(properties)), function_(std::move(function)) {}

  Cursor Open(const JobContext& context) const override {
    if (was_opened_.exchange(true)) {
      Fail(ErrorKind::kContinuity,
           "An earlier job has read this custom source. Call AddSource again for a new one.");
    }
    const auto collector = std::make_shared<BatchCollector>(properties().schema);
    return [this, collector, stop = context.stop](Deadline deadline, Batches& batches) {
      const bool has_more = function_(*collector, deadline, stop);
      batches = collector->Finish();
      for (const ChangeBatch& batch : batches) CheckKinds(batch, properties().change_mode);
      // A function that never waits would otherwise keep a core busy.
      if (has_more && batches.empty()) Sleep(std::chrono::milliseconds(1), stop);
      return has_more;
    };
  }

 protected:
  std::string_view remedy_for_one_shot() const override {
    return "Read a table, files or FromData in place of a custom source";
  }

 private:
  SourceFunction function_;
  mutable std::atomic<bool> was_opened_ = false;
};

}  // namespace

std::shared_ptr<const Source> MakeDataSource(const TableSchema& schema,
                                             const std::vector<Values>& rows) {
  BatchCollector collector(schema.fields());
  for (const Values& row : rows) collector.Collect(row);
  return std::make_shared<DataSource>(schema, collector.Finish());
}

std::shared_ptr<const Source> MakeCustomSource(const std::string& name, const TableSchema& schema,
                                               SourceFunction function, SourceTraits traits) {
  return std::make_shared<CustomSource>(name, PropertiesOf(schema, traits), std::move(function));
}

}  // namespace tailrace::datastream
