#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <set>

#include "connector/saved_state.h"
#include "core/log.h"
#include "maxcompute/client/workers.h"
#include "maxcompute/read/read.h"
#include "maxcompute/read/selection.h"
#include "maxcompute/read/sessions.h"
#include "maxcompute/read/split.h"

namespace tailrace::maxcompute {
namespace {

// A partition is shared among requests once it has more than either.
constexpr int64_t kRowsWorthARequest = 16'384;
constexpr int64_t kBytesWorthARequest = 1 << 20;
/// With dynamic load balance, each request's share is cut into this many splits.
constexpr int64_t kSplitsPerShare = 4;
constexpr std::chrono::seconds kUntilSettled(1);
/// The service's limit for a table. Each partition needs a session.
constexpr int64_t kSessionsInFiveMinutes = 200;

struct Opened {
  int64_t partitions = 0;
  int64_t rows = 0;
};

class Enumerator final : public SplitEnumerator {
 public:
  explicit Enumerator(Read read) : read_(std::move(read)) {
    state_.table = DescribeForRead(client_, read_);
    state_.start = read_.options.start.text;
    if (read_.options.is_incremental()) {
      LookForChanges();
    } else if (auto partitions = SelectPartitions(client_, read_, state_.table);
               !read_.options.uses_storage_api) {
      if (std::ssize(partitions) > kSessionsInFiveMinutes && !read_.request.limit) {
        LogWarning(fmt::format(
            "This read of {} takes {} partitions, and the Tunnel opens {} in five minutes. With "
            "use_arrow, they are all read at once.",
            state_.table.label, partitions.size(), kSessionsInFiveMinutes));
      }
      state_.waiting.assign(partitions.begin(), partitions.end());
      opened_.emplace();
    } else if (!partitions.empty()) {
      const ReadSession session = OpenStorageRead(client_, read_, state_.table, partitions);
      Divide({.session = session.id, .end = session.size, .uses_storage_api = true},
             read_.options.balances_load ? session.size : max_requests_);
    }
    OpenSessions();
  }

  Enumerator(Read read, const std::string& state)
      : read_(std::move(read)), state_(ParseEnumeratorState(state)) {
    // Only the Tunnel's partitions wait for a session.
    read_.options.uses_storage_api = false;
    if (!read_.options.is_incremental()) return;
    read_.options.start = PartitionSpec::Parse(read_.options.start.option, state_.start);
    LookForChanges();
  }

  int parallelism() const override {
    const bool has_all_splits = state_.waiting.empty() && !read_.options.is_incremental();
    const int64_t splits =
        has_all_splits ? std::ssize(state_.ready) + state_.unfinished : INT64_MAX;
    return static_cast<int>(
        std::clamp<int64_t>(std::min(splits, max_requests_), 1, read_.context.config.parallelism));
  }

  std::optional<Split> NextSplit() override {
    if (state_.unfinished >= max_requests_) return std::nullopt;
    OpenSessions();
    if (state_.ready.empty()) return std::nullopt;
    RangeSplit split = std::move(state_.ready.front());
    state_.ready.pop_front();
    ++state_.unfinished;
    saved_.NoteChange();
    split.table = state_.table;
    return Serialize(split);
  }

  bool SharesReader(const Split& /*split*/) const override { return true; }

  bool exhausted() const override {
    return !read_.options.is_incremental() && state_.ready.empty() && state_.waiting.empty() &&
           state_.unfinished == 0;
  }

  bool is_scanning() const override {
    return !state_.ready.empty() || !state_.waiting.empty() || state_.unfinished > 0 ||
           awaits_fresh_;
  }

  void OnSplitFinished(const Split& bytes) override {
    --state_.unfinished;
    saved_.NoteChange();
    const RangeSplit split = ParseSplit(bytes);
    if (!split.is_skipped) return;
    Note(split.removal, split.partition.values, split.partition.modified_at);
    std::erase_if(state_.ready, [&](const RangeSplit& other) {
      return other.partition.values == split.partition.values &&
             other.partition.modified_at == split.partition.modified_at;
    });
  }

  void OnSplitReturned(const Split& split) override {
    --state_.unfinished;
    saved_.NoteChange();
    state_.ready.emplace_front(ParseSplit(split)).table = {};
  }

  bool awaits_checkpoint() const override { return false; }
  bool can_save() const override { return state_.waiting.empty() || saved_.is_affordable(); }
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}
  std::string SaveState(CheckpointId /*checkpoint*/) override {
    return read_.context.may_rewind ? saved_.Get([&] { return Serialize(state_); }) : "";
  }

  void KeepAlive() override {
    if (read_.options.is_incremental() && poll_.Due()) LookForChanges();
  }

 private:
  /// Every partition is remembered, so that one is found whenever it comes and wherever it sorts.
  void LookForChanges() {
    awaits_fresh_ = false;
    saved_.NoteChange();
    std::vector<Partition> listed = PartitionsSinceStart(client_, read_, state_.table);
    for (const Partition& unread : std::exchange(state_.waiting, {})) {
      if (!std::ranges::binary_search(listed, unread.values, {}, &Partition::values)) {
        WarnOfDrop(unread.values);
      }
    }
    for (Partition& partition : listed) {
      const auto seen = state_.seen.find(partition.values);
      if (seen != state_.seen.end() && seen->second.modified_at >= partition.modified_at) continue;
      if (seen == state_.seen.end() || seen->second.was_empty) {
        state_.waiting.push_back(std::move(partition));
        continue;
      }
      const Removal removal = read_.OnModified(
          client_, state_.table, partition.values,
          state_.table.Label(partition.values) + " has changed since it was read.");
      Note(removal, partition.values, seen->second.modified_at);
      // What is empty gets a session, which notes a time that the next change cannot share.
      seen->second = removal == Removal::kNone ? SeenPartition{partition.modified_at}
                                               : SeenPartition{.was_empty = true};
    }
  }

  /// `read_at` is the partition's time when it was read. Any thread may call this.
  void Note(Removal removal, const Names& values, int64_t read_at) {
    const std::scoped_lock lock(noted_mutex_);
    if (removal == Removal::kNone || !noted_.emplace(values, read_at).second) return;
    NoteIgnored(read_.context, removal,
                fmt::format("{} was {}.", state_.table.Label(values),
                            removal == Removal::kTruncate ? "truncated" : "dropped"),
                "The rows already read stay, and any others are left out.");
  }

  /// Sessions are scarce and expire, so they are opened only as the splits run out.
  void OpenSessions() {
    while (state_.ready.empty() && !state_.waiting.empty() && rows_wanted_ > 0) {
      saved_.NoteChange();
      std::vector<std::optional<RangeSplit>> opened(
          std::min(std::ssize(state_.waiting), read_.request.limit ? 1 : max_requests_));
      Workers workers(static_cast<int>(max_requests_));
      for (size_t i = 0; i < opened.size(); ++i) {
        workers.Submit([&, i] { opened[i] = Open(state_.waiting[i]); });
      }
      workers.WaitForAll();
      for (std::optional<RangeSplit>& whole : opened) {
        state_.waiting.pop_front();
        if (whole) Accept(*std::move(whole));
      }
    }
    if (rows_wanted_ <= 0) state_.waiting.clear();
    NoteExpectedRows();
    if (awaits_fresh_ && poll_.next() > Clock::now() + kUntilSettled) poll_.Postpone(kUntilSettled);
  }

  /// Takes the partitions that wait to be as large as those that have been opened.
  void NoteExpectedRows() const {
    if (!opened_ || opened_->partitions == 0) return;
    (*read_.context.metrics)["source.rows_expected"] =
        opened_->rows + (opened_->rows / opened_->partitions * std::ssize(state_.waiting));
  }

  /// Nothing if it is skipped, or an incremental read has to come back for it.
  std::optional<RangeSplit> Open(const Partition& listed) {
    // Noted before the session begins, so that no later change can pass for what it reads.
    const auto now =
        listed.values.empty() ? listed : FindPartition(client_, state_.table, listed.values);
    if (read_.options.is_incremental()) return OpenIfSettled(listed.values, now);
    try {
      return OpenSession(now.value_or(listed));
    } catch (const Error& error) {
      if (!ServiceError::RefusalIn(error).has_lost_data()) throw;
      Note(read_.OnModified(client_, state_.table, listed.values, error.what()), listed.values,
           listed.modified_at);
      return std::nullopt;
    }
  }

  /// No row has been read yet, so a change while the session opens only puts it off.
  std::optional<RangeSplit> OpenIfSettled(const Names& values, std::optional<Partition> now) {
    if (now && !now->is_fresh) {
      std::optional<RangeSplit> whole;
      try {
        whole = OpenSession(*now);
      } catch (const Error& error) {
        if (!ServiceError::RefusalIn(error).has_lost_data()) throw;
        LogWarning(error.what());
      }
      now = FindPartition(client_, state_.table, values);
      if (whole && now && now->modified_at == whole->partition.modified_at) return whole;
    }
    if (!now) WarnOfDrop(values);
    awaits_fresh_ = true;
    return std::nullopt;
  }

  RangeSplit OpenSession(Partition partition) {
    const ReadSession session = OpenDownload(client_, state_.table, partition.values);
    partition.rows = session.size;
    return {{}, session.id, std::move(partition), 0, session.size};
  }

  void WarnOfDrop(const Names& values) const {
    LogWarning(state_.table.Label(values) +
               " was dropped before it could be read. It will be read if it comes back.");
  }

  void Accept(RangeSplit whole) {
    if (read_.options.is_incremental()) {
      state_.seen[whole.partition.values] = {whole.partition.modified_at, whole.end == 0};
    }
    int64_t pieces = whole.partition.bytes / kBytesWorthARequest;
    if (whole.end > rows_wanted_) {
      whole.end = rows_wanted_;
      pieces = 0;
    }
    rows_wanted_ -= whole.end;
    if (opened_) opened_ = {opened_->partitions + 1, opened_->rows + whole.end};
    pieces =
        std::clamp<int64_t>(std::max(pieces, whole.end / kRowsWorthARequest), 1, max_requests_);
    Divide(std::move(whole), pieces * (read_.options.balances_load ? kSplitsPerShare : 1));
  }

  void Divide(RangeSplit split, int64_t pieces) {
    const int64_t size = std::exchange(split.end, 0);
    for (pieces = std::min(pieces, size); pieces > 0; --pieces) {
      split.next = split.end;
      split.end += (size - split.next) / pieces;
      state_.ready.push_back(split);
    }
  }

  Read read_;
  Client client_ = read_.NewClient();
  int64_t max_requests_ = read_.context.config.max_requests;
  int64_t rows_wanted_ =
      read_.request.filters.empty() ? read_.request.limit.value_or(INT64_MAX) : INT64_MAX;
  Periodic poll_{read_.options.poll_interval};
  /// True if a partition was put off because it had only just changed.
  std::atomic<bool> awaits_fresh_ = false;
  EnumeratorState state_;
  /// Only of a bounded read through the Tunnel that started from the beginning.
  std::optional<Opened> opened_;
  SavedState saved_;
  /// Several readers may report one removal.
  std::set<std::pair<Names, int64_t>> noted_;
  std::mutex noted_mutex_;
};

}  // namespace

std::unique_ptr<SplitEnumerator> MakeEnumerator(Read read) {
  return std::make_unique<Enumerator>(std::move(read));
}

std::unique_ptr<SplitEnumerator> RestoreEnumerator(Read read, const std::string& state) {
  return std::make_unique<Enumerator>(std::move(read), state);
}

}  // namespace tailrace::maxcompute
