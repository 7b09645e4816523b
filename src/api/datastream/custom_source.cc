#include "api/datastream/custom_source.h"

#include <condition_variable>
#include <mutex>

#include "api/datastream/rows.h"
#include "core/option_reader.h"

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

 private:
  Batches batches_;
};

void CheckKinds(const ChangeBatch& batch, ChangeMode mode) {
  Require(mode != ChangeMode::kInsertOnly || batch.inserts_only(),
          "This source updates or deletes a row. Say so in its SourceTraits::change_mode.");
  Require(mode != ChangeMode::kUpsert || !Contains(batch.kinds(), RowKind::kUpdateBefore),
          "A source of upserts has no -U rows. Leave them out, or declare ChangeMode::kRetract.");
}

}  // namespace

std::shared_ptr<const Source> MakeDataSource(const TableSchema& schema,
                                             const std::vector<Values>& rows) {
  BatchCollector collector(schema.fields());
  for (const Values& row : rows) collector.Collect(row);
  return std::make_shared<DataSource>(schema, collector.Finish());
}

/// Whichever reader has run dry calls the function, for all of them.
class CustomSource::Tee {
 public:
  Tee(const StreamProperties& properties, SourceFunction function)
      : mode_(properties.change_mode),
        function_(std::move(function)),
        collector_(properties.schema) {}

  void Expect(size_t readers) {
    const std::scoped_lock lock(mutex_);
    if (!queues_.empty()) {
      Fail(ErrorKind::kContinuity,
           "An earlier job has read this custom source. Call AddSource again for a new one.");
    }
    queues_.resize(readers);
  }

  size_t Join() {
    const std::scoped_lock lock(mutex_);
    return joined_++;
  }

  bool Next(size_t reader, Deadline deadline, const std::stop_token& stop, Batches& batches) {
    std::unique_lock lock(mutex_);
    Batches& mine = queues_.at(reader);
    const auto has_news = [&] { return !mine.empty() || has_ended_; };
    if (!changed_.wait_until(lock, stop, deadline, [&] { return has_news() || MayCall(); })) {
      return true;
    }
    if (!has_news()) CallForAll(lock, deadline, stop);
    if (failure_ && mine.empty()) std::rethrow_exception(failure_);
    batches = std::exchange(mine, {});
    changed_.notify_all();
    return !has_ended_ || failure_ != nullptr;
  }

 private:
  bool MayCall() const {
    constexpr size_t kMostQueued = 4;
    return !is_calling_ &&
           std::ranges::all_of(queues_, [](const auto& one) { return one.size() < kMostQueued; });
  }

  void CallForAll(std::unique_lock<std::mutex>& lock, Deadline deadline,
                  const std::stop_token& stop) {
    is_calling_ = true;
    lock.unlock();
    Batches batches;
    bool has_more = false;
    std::exception_ptr failure;
    try {
      has_more = Call(deadline, stop, batches);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    // A cancellation reaches the readers one by one. The others take it for neither an end nor a
    // failure, and leave the function alone.
    is_calling_ = stop.stop_requested();
    if (!is_calling_) {
      has_ended_ = !has_more;
      failure_ = failure;
    }
    for (Batches& queue : queues_) queue.insert(queue.end(), batches.begin(), batches.end());
    changed_.notify_all();
  }

  bool Call(Deadline deadline, const std::stop_token& stop, Batches& batches) {
    const bool has_more = function_(collector_, deadline, stop);
    Batches collected = collector_.Finish();
    for (const ChangeBatch& batch : collected) CheckKinds(batch, mode_);
    // A function that never waits would otherwise keep a core busy.
    if (has_more && collected.empty()) Sleep(std::chrono::milliseconds(1), stop);
    batches = std::move(collected);
    return has_more;
  }

  const ChangeMode mode_;
  // These two belong to the reader that is calling.
  SourceFunction function_;
  BatchCollector collector_;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable_any changed_;
  std::vector<Batches> queues_;
  size_t joined_ = 0;
  bool is_calling_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
};

CustomSource::CustomSource(const std::string& name, const TableSchema& schema,
                           SourceFunction function, SourceTraits traits)
    : SequentialSource(name, PropertiesOf(schema, traits)),
      tee_(std::make_unique<Tee>(properties(), std::move(function))) {}

CustomSource::~CustomSource() = default;

void CustomSource::ExpectReaders(size_t count) const { tee_->Expect(count); }

CustomSource::Cursor CustomSource::Open(const JobContext& context) const {
  return [this, reader = tee_->Join(), stop = context.stop](Deadline deadline, Batches& batches) {
    return tee_->Next(reader, deadline, stop, batches);
  };
}

}  // namespace tailrace::datastream
