#include <algorithm>
#include <list>
#include <map>
#include <optional>

#include "core/fail.h"
#include "core/http.h"
#include "maxcompute/codec/wire.h"
#include "maxcompute/read/columns.h"
#include "maxcompute/read/read.h"
#include "maxcompute/read/sessions.h"
#include "maxcompute/read/split.h"

namespace tailrace::maxcompute {
namespace {

/// A request's bytes are decoded once there are this many, or they have waited this long.
constexpr size_t kWorthDecoding = 512 << 10;
constexpr std::chrono::milliseconds kMaxLinger(100);
constexpr int64_t kCountedRowsPerBatch = 65'536;
constexpr int64_t kPollBytes = 2 << 20;

/// One split, and the request that is reading it.
struct Download {
  RangeSplit split;
  Retrier retrier;
  Deadline starts_at = {};
  std::unique_ptr<Transfer> transfer = nullptr;
  std::unique_ptr<BodyDecoder> decoder = nullptr;
  Deadline decoded_at = {};
  int64_t first_row = 0;
  /// `split` as bytes, or empty if it has moved since.
  Split saved = {};

  bool is_finished() const { return split.next >= split.end || split.is_skipped; }

  void Disconnect() {
    decoder.reset();
    transfer.reset();
  }
};

/// Reads all of its splits at once, since the service limits the speed of each request. Nothing is
/// received while bytes wait to be decoded, which bounds its memory.
class Reader final : public SourceReader {
 public:
  explicit Reader(Read read) : read_(std::move(read)) {}

  void AddSplit(const Split& bytes) override {
    RangeSplit split = ParseSplit(bytes);
    if (!assembler_) {
      read_.options.uses_storage_api = split.uses_storage_api;
      assembler_ = std::make_unique<Assembler>(split.table, read_);
      workspace_ = MakeRecordWorkspace(split.table.columns);
    }
    downloads_.push_back({std::move(split), client_.NewRetrier()});
  }

  Polled Poll(Deadline deadline) override {
    Polled polled;
    do {
      if (!Serve(polled) && polled.batches.empty() && polled.finished.empty()) {
        http_.Advance(std::min(deadline, NextStart()));
        Serve(polled);
      }
    } while (polled.batches.empty() && polled.finished.empty() && Clock::now() < deadline);
    return polled;
  }

  // The service closes a connection that is left unread, and the read then resumes on another.
  void KeepAlive() override {}
  void OnIdle() override {}
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}

  std::vector<Split> SaveSplits(CheckpointId /*checkpoint*/) override {
    std::vector<Split> splits;
    if (!read_.context.may_rewind) return splits;
    for (Download& download : downloads_) {
      if (download.saved.empty()) download.saved = Serialize(download.split);
      splits.push_back(download.saved);
    }
    return splits;
  }

 private:
  Deadline NextStart() const {
    Deadline next = Deadline::max();
    for (const Download& download : downloads_) {
      if (!download.transfer) next = std::min(next, download.starts_at);
    }
    return next;
  }

  /// Gives downloads their turns, until there are enough rows. True if one has more to decode.
  bool Serve(Polled& polled) {
    bool has_backlog = false;
    int64_t bytes = 0;
    for (size_t turns = downloads_.size(); turns > 0 && bytes < kPollBytes; --turns) {
      Download& download = downloads_.front();
      if (auto batch = Step(download)) {
        bytes += batch->ByteSize();
        polled.batches.push_back(*std::move(batch));
      }
      has_backlog |= download.decoder && download.decoder->has_backlog();
      if (download.is_finished()) {
        polled.finished.push_back(Serialize(download.split));
        downloads_.pop_front();
      } else {
        downloads_.splice(downloads_.end(), downloads_, downloads_.begin());
      }
    }
    return has_backlog;
  }

  std::optional<ChangeBatch> Step(Download& download) {
    RangeSplit& split = download.split;
    if (const auto skipped = skipped_.find(split.session); skipped != skipped_.end()) {
      split.is_skipped = true;
      split.removal = skipped->second;
    }
    if (download.is_finished()) return std::nullopt;
    WireRows rows;
    try {
      if (split.table.columns.empty()) {
        rows.count = std::min(split.end - split.next, kCountedRowsPerBatch);
        split.next += rows.count;
      } else if (download.transfer) {
        rows = Receive(download);
      } else if (Clock::now() >= download.starts_at) {
        Start(download);
      }
    } catch (const Error& error) {
      download.Disconnect();
      Recover(download, error);
    }
    if (rows.count == 0) return std::nullopt;
    download.saved.clear();
    return assembler_->Assemble(rows, split.partition.values);
  }

  void Start(Download& download) {
    RangeSplit& split = download.split;
    for (auto renewed = renewed_.find(split.session); renewed != renewed_.end();
         renewed = renewed_.find(split.session)) {
      split.session = renewed->second;
    }
    Request request = uses_storage_api() ? StorageRequest(split) : TunnelRequest(split);
    request.expects_bulk = true;
    const std::string_view encoding =
        uses_storage_api() ? read_.options.arrow_codec : EncodingOf(read_.options.compression);
    if (!encoding.empty()) request.headers["Accept-Encoding"] = encoding;
    download.transfer = client_.Start(http_, std::move(request));
    download.transfer->received().Room(kWorthDecoding + (kWorthDecoding / 2));
    download.first_row = split.next;
    download.decoded_at = Clock::now();
  }

  Request TunnelRequest(const RangeSplit& split) const {
    return client_.Tunnel("GET", "", split.table.Spell(split.partition.values),
                          {{"data", ""},
                           {"downloadid", split.session},
                           {"rowrange", fmt::format("({},{})", split.next, split.end - split.next)},
                           {"columns", Join(NamesOf(split.table.columns), ",")}});
  }

  Request StorageRequest(const RangeSplit& split) const {
    return client_.Storage("GET", "/data",
                           {{"session_id", split.session},
                            {"split_index", std::to_string(split.next)},
                            {"max_batch_rows", "4096"},
                            {"data_format_type", "Arrow"},
                            {"data_format_version", "V5"}});
  }

  std::string ActionOf(const RangeSplit& split) const {
    const std::string label = split.table.Label(split.partition.values);
    return uses_storage_api()
               ? fmt::format("Reading split {} of {} from row {}", split.next, label,
                             split.delivered_rows)
               : fmt::format("Reading rows {} to {} of {}", split.next, split.end - 1, label);
  }

  WireRows Receive(Download& download) {
    Transfer& transfer = *download.transfer;
    const size_t waiting = transfer.received().size();
    const bool is_due = transfer.is_done() || waiting >= kWorthDecoding ||
                        (download.decoder && download.decoder->has_backlog()) ||
                        (waiting > 0 && Clock::now() > download.decoded_at + kMaxLinger);
    if (!is_due) return {};

    // What came before a connection broke is still good.
    WireRows rows = transfer.status() == 200 ? Decode(download) : WireRows();
    if (download.decoder && download.decoder->is_finished()) {
      download.Disconnect();
    } else if (transfer.is_done() && rows.count == 0 &&
               !(download.decoder && download.decoder->has_backlog())) {
      client_.Check(transfer, Service::kTunnel, ActionOf(download.split));
      client_.Blame({ErrorKind::kConnectionFailed, "The answer has no rows."}, transfer,
                    ActionOf(download.split));
    }
    return rows;
  }

  /// Also moves the split behind the rows.
  WireRows Decode(Download& download) {
    Transfer& transfer = *download.transfer;
    RangeSplit& split = download.split;
    WireRows rows;
    try {
      if (!download.decoder) download.decoder = MakeDecoder(split, transfer);
      rows =
          download.decoder->Decode(transfer.received(), transfer.is_done() && !transfer.failure());
      if (!uses_storage_api() && download.decoder->is_finished() &&
          split.next + rows.count == download.first_row) {
        FailDamaged("an answer with no rows");
      }
    } catch (const Error& error) {
      client_.Blame(error, transfer, ActionOf(split));
    }
    download.decoded_at = Clock::now();
    if (rows.count > 0) download.retrier.NoteProgress();
    (uses_storage_api() ? split.delivered_rows : split.next) += rows.count;
    if (uses_storage_api() && download.decoder->is_finished()) {
      ++split.next;
      split.delivered_rows = 0;
    }
    return rows;
  }

  std::unique_ptr<BodyDecoder> MakeDecoder(const RangeSplit& split,
                                           const Transfer& transfer) const {
    if (uses_storage_api()) return MakeArrowDecoder(AllColumns(split.table), split.delivered_rows);
    return MakeRecordDecoder(workspace_, transfer.Header("Content-Encoding"),
                             split.end - split.next);
  }

  /// Call it while `error` is being handled.
  void Recover(Download& download, const Error& error) {
    const RangeSplit& split = download.split;
    const Refusal& refusal = ServiceError::RefusalIn(error);
    if (refusal.has_lost_data()) {
      GiveUp(split, error.what());
    } else if (refusal.has_lost_session() && uses_storage_api()) {
      Fail(ErrorKind::kContinuity,
           "{} A session of the Storage API lasts 24 hours, and a new one may divide the table "
           "differently, so it cannot go on from here. Run the job again; without use_arrow it can "
           "outlast its sessions.",
           error.what());
    } else if (!refusal.has_lost_session()) {
      download.starts_at = Clock::now() + download.retrier.DelayAfter(error);
    } else if (!renewed_.contains(split.session) && !skipped_.contains(split.session)) {
      // Counts as a retry, or sessions that never work would be opened for ever.
      Sleep(download.retrier.DelayAfter({ErrorKind::kConnectionFailed, error.what()}),
            client_.stop());
      Renew(split, error);
    }
  }

  /// Rows keep their numbers in a new session only if the data is the same.
  void Renew(const RangeSplit& split, const Error& cause) {
    const Partition& before = split.partition;
    const auto is_unchanged = [&] {
      const auto now = FindPartition(client_, split.table, before.values);
      return now && now->modified_at == before.modified_at && now->bytes == before.bytes;
    };
    if (is_unchanged()) {
      const ReadSession session = OpenDownload(client_, split.table, before.values);
      if (session.size == before.rows && is_unchanged()) {
        if (session.id != split.session) renewed_[split.session] = session.id;
        return;
      }
    }
    GiveUp(split, fmt::format("{} The data has changed since, so no new session can go on.",
                              cause.what()));
  }

  void GiveUp(const RangeSplit& split, const std::string& cause) {
    if (skipped_.contains(split.session)) return;
    skipped_[split.session] = read_.OnModified(client_, split.table, split.partition.values, cause);
  }

  bool uses_storage_api() const { return read_.options.uses_storage_api; }

  Read read_;
  Client client_ = read_.NewClient();
  Http http_{read_.context.stop};
  std::unique_ptr<Assembler> assembler_;
  std::shared_ptr<RecordWorkspace> workspace_;
  /// In the order of their turns.
  std::list<Download> downloads_;
  /// Sessions that were lost: those that have a successor, and those that were given up.
  std::map<std::string, std::string> renewed_;
  std::map<std::string, Removal> skipped_;
};

}  // namespace

std::unique_ptr<SourceReader> MakeReader(Read read) {
  return std::make_unique<Reader>(std::move(read));
}

}  // namespace tailrace::maxcompute
