#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "core/fail.h"
#include "core/option_reader.h"
#include "core/random_name.h"
#include "core/seal.h"
#include "core/stored_changes.h"
#include "hosted/hosted.h"
#include "hosted/open_updates.h"

namespace tailrace::hosting {
namespace {

constexpr uint8_t kFormatVersion = 1;

/// Changes to write, or with no claim, what a sink has prepared.
struct Record {
  static Record Parse(const std::string& bytes) {
    ByteReader reader(Unseal(kFormatVersion, bytes));
    return {std::string(reader.ReadSized()), std::string(reader.ReadSized()),
            reader.Read<int64_t>(), std::string(reader.rest())};
  }

  std::string Serialize() const {
    std::string bytes;
    AppendSized(bytes, table);
    AppendSized(bytes, claim);
    AppendBigEndian(bytes, rows_before);
    return Seal(kFormatVersion, bytes += content);
  }

  /// The sink's identity.
  std::string table;
  /// Of the writer that made it, which had taken `rows_before` changes by then.
  std::string claim;
  int64_t rows_before = 0;
  std::string content;
};

/// A writer never counts on from an earlier one's: its rows need not be those of that one's future.
std::string NewClaim() { return "tailrace_flink_" + RandomName(); }

class TableWriter final : public TaskWith<Writer> {
 public:
  TableWriter(std::shared_ptr<const Sink> sink, WriteRequest request, Feed feed, JobContext job)
      : TaskWith(std::move(job)),
        sink_(std::move(sink)),
        request_(std::move(request)),
        writer_(sink_->CreateWriter(request_, context())),
        open_updates_(writer_->needs().key, writer_->needs().one_order) {
    const SinkNeeds needs = writer_->needs();
    Require(feed.writers == 1 || !needs.one_order,
            "'{}' needs its changes in one order, as for a trigger, a foreign key to itself or a "
            "second unique key, and {} subtasks keep none. Set its option 'sink.parallelism' to 1.",
            sink_->Describe().front(), feed.writers);
    if (feed.reinserts) writer_->CheckTakesReinsertion();
    // An append that shows only at its commit can be sent at once, and is then not sent again.
    logs_changes_ = request_.replays && (!needs.commit_interval || !needs.key.empty());
    if (!request_.replays && !request_.bounded && needs.commit_interval)
      commit_time_.emplace(*needs.commit_interval);
  }

  std::string Write(ArrowArray* rows, std::span<const RowKind> kinds) override {
    const ChangeBatch changes(ImportChecked(rows, request_.schema), {kinds.begin(), kinds.end()});
    if (request_.change_mode == ChangeMode::kInsertOnly && !changes.inserts_only()) {
      Fail(ErrorKind::kData, "'{}' only appends, and has been given an update or a delete.",
           sink_->Describe().front());
    }
    return Take(open_updates_.Pass(changes));
  }

  void Flush() override {
    if (!logs_changes_ && expiry_.Due()) TakeExpired();
    writer_->Flush();
    if (commit_time_ && commit_time_->Due()) Commit();
  }

  std::string Prepare(bool is_last) override {
    // Only a log can keep what waits.
    if (is_last || !logs_changes_) open_updates_.ExpireAllNext();
    std::string expired = TakeExpired();
    if (logs_changes_) return expired;
    Committable prepared = writer_->Prepare();
    return prepared.empty() ? "" : Record{identity_, "", 0, std::move(prepared)}.Serialize();
  }

  std::string Unfinished() const override {
    const auto& waiting = open_updates_.waiting();
    return waiting ? Logged(*waiting) : "";
  }

  void Deliver(const std::string& bytes) override {
    const Record record = Record::Parse(bytes);
    if (record.table != identity_) {
      Fail(
          ErrorKind::kContinuity,
          "The savepoint holds rows for {}, and this sink is {}. Undo the change, or start without "
          "the savepoint.",
          record.table, identity_);
    }
    if (record.claim.empty()) {
      sink_->Commit(record.content, request_, context());
      return;
    }
    if (record.claim != resumed_claim_) Resume(record);
    writer_->Write(WithSameColumns(LoadChanges(record.content)));
    is_settled_ = false;
  }

  void Settle() override {
    if (!std::exchange(is_settled_, true)) Commit();
  }

 private:
  std::string Take(const ChangeBatch& changes) {
    if (changes.num_rows() == 0) return "";
    if (!logs_changes_) {
      writer_->Write(changes);
      return "";
    }
    std::string record = Logged(changes);
    rows_logged_ += changes.num_rows();
    return record;
  }

  std::string TakeExpired() {
    const auto expired = open_updates_.Expire();
    return expired ? Take(*expired) : "";
  }

  std::string Logged(const ChangeBatch& changes) const {
    return Record{identity_, claim_, rows_logged_, StoreChanges(changes)}.Serialize();
  }

  void Commit() {
    if (const Committable prepared = writer_->Prepare(); !prepared.empty())
      sink_->Commit(prepared, request_, context());
  }

  /// Goes on where the table stands in the changes of the writer that made `first`.
  void Resume(const Record& first) {
    if (!resumed_claim_.empty()) {
      Settle();
      writer_ = sink_->CreateWriter(request_, context());
    }
    resumed_claim_ = first.claim;
    writer_->Resume({first.claim, [](const std::string& /*holding*/) {}}, first.rows_before);
  }

  ChangeBatch WithSameColumns(ChangeBatch changes) const {
    if (changes.rows()->schema()->Equals(ToArrow(request_.schema))) return changes;
    Fail(ErrorKind::kContinuity,
         "The savepoint holds rows for {} with other columns than this sink's. Undo the change, or "
         "start without the savepoint.",
         identity_);
  }

  const std::shared_ptr<const Sink> sink_;
  const WriteRequest request_;
  const std::string identity_ = sink_->Identity();
  const std::string claim_ = NewClaim();
  std::unique_ptr<SinkWriter> writer_;
  OpenUpdates open_updates_;
  Periodic expiry_{std::chrono::milliseconds(500)};
  bool logs_changes_ = false;
  int64_t rows_logged_ = 0;
  std::string resumed_claim_;
  bool is_settled_ = true;
  /// Set if only a timer can say when to commit.
  std::optional<Periodic> commit_time_;
};

}  // namespace

std::unique_ptr<Writer> MakeWriter(std::shared_ptr<const Sink> sink, WriteRequest request,
                                   Feed feed, JobContext context) {
  return std::make_unique<TableWriter>(std::move(sink), std::move(request), feed,
                                       std::move(context));
}

}  // namespace tailrace::hosting
