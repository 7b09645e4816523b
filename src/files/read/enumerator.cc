#include <deque>
#include <map>
#include <set>

#include "connector/saved_state.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/log.h"
#include "files/format/text_file.h"
#include "files/read/read.h"

namespace tailrace::files {
namespace {

class Enumerator final : public SplitEnumerator {
 public:
  explicit Enumerator(FileRead read) : read_(std::move(read)) { Look(); }

  Enumerator(FileRead read, const EnumeratorState& state)
      : read_(std::move(read)),
        waiting_(state.waiting.begin(), state.waiting.end()),
        handed_out_(state.handed_out) {
    for (const ListedFile& file : state.known) known_.emplace(file.path, file);
  }

  int parallelism() const override {
    const int most = read_.context.config.parallelism;
    if (is_endless()) return most;
    return static_cast<int>(std::clamp<int64_t>(std::ssize(waiting_) + handed_out_, 1, most));
  }

  std::optional<Split> NextSplit() override {
    if (is_endless() && waiting_.empty() && Clock::now() >= next_look_) Look();
    if (waiting_.empty()) return std::nullopt;
    Split split = waiting_.front().ToBytes();
    waiting_.pop_front();
    ++handed_out_;
    saved_.NoteChange();
    return split;
  }

  bool exhausted() const override { return !is_endless() && !is_scanning(); }
  bool is_scanning() const override { return !waiting_.empty() || handed_out_ > 0; }

  void OnSplitFinished(const Split& bytes) override {
    --handed_out_;
    saved_.NoteChange();
    const FileSplit split = FileSplit::From(bytes);
    if (split.removal == Removal::kNone) return;
    if (!passed_over_.emplace(split.file.path, split.file.modified).second) return;
    std::erase_if(waiting_, [&](const FileSplit& other) { return other.file == split.file; });
    NoteIgnored(read_.context, split.removal,
                fmt::format("{} has {} since it was listed.", Printable(split.file.path),
                            split.removal == Removal::kTruncate ? "changed" : "gone"),
                "What had not been read of it is left out.");
  }

  void OnSplitReturned(const Split& split) override {
    --handed_out_;
    saved_.NoteChange();
    waiting_.push_front(FileSplit::From(split));
  }

  bool awaits_checkpoint() const override { return false; }
  bool can_save() const override { return waiting_.empty() || saved_.is_affordable(); }

  std::string SaveState(CheckpointId /*checkpoint*/) override {
    if (!read_.context.may_rewind) return {};  // It grows with the number of files.
    return saved_.Get([&] {
      EnumeratorState state{{waiting_.begin(), waiting_.end()}, {}, handed_out_};
      for (const auto& [path, file] : known_) state.known.push_back(file);
      return state.ToBytes();
    });
  }

  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}
  void KeepAlive() override {}

 private:
  bool is_endless() const { return read_.options.monitor_interval.has_value(); }

  void Look() {
    const std::vector<ListedFile> files = ListFiles(read_);
    if (is_endless()) {
      TakeNew(files, read_.options.monitor_interval.value());
    } else {
      for (const ListedFile& file : files) Plan(file);
    }
  }

  void TakeNew(const std::vector<ListedFile>& files, Duration interval) {
    // A file that has changed within this time may still be being written.
    const Duration settling = std::min<Duration>(interval, std::chrono::seconds(1));
    const Duration now = std::chrono::system_clock::now().time_since_epoch();
    next_look_ = Clock::now() + interval;
    std::map<std::string, ListedFile> present;
    for (const ListedFile& file : files) {
      if (const auto known = known_.find(file.path); known != known_.end()) {
        if (known->second != file) {
          LogWarning(
              fmt::format("{} has changed since it was read, and is not read again. Give "
                          "new rows a file of their own.",
                          Printable(file.path)));
        }
      } else if (std::chrono::abs(now - std::chrono::nanoseconds(file.modified)) < settling) {
        next_look_ = Clock::now() + settling;
        continue;
      } else {
        Plan(file);
      }
      present.emplace(file.path, file);
    }
    if (present != known_) saved_.NoteChange();
    known_ = std::move(present);
  }

  void Plan(const ListedFile& file) {
    const FileOptions& options = read_.options;
    // In CSV, only a read from the start can tell whether a line break is within quotes.
    const bool can_split =
        options.format == FileFormat::kParquet ||
        (options.format == FileFormat::kJson && TextFile::CanSeek(file.path, options));
    int64_t begin = 0;
    for (; can_split && file.size - begin > options.split_bytes; begin += options.split_bytes) {
      waiting_.push_back({file, begin, begin + options.split_bytes});
    }
    waiting_.push_back({file, begin});
  }

  FileRead read_;
  std::deque<FileSplit> waiting_;
  int handed_out_ = 0;
  std::map<std::string, ListedFile> known_;
  Deadline next_look_;
  SavedState saved_;
  /// By path and time, as each of a file's splits may report it.
  std::set<std::pair<std::string, int64_t>> passed_over_;
};

}  // namespace

std::unique_ptr<SplitEnumerator> MakeEnumerator(FileRead read) {
  return std::make_unique<Enumerator>(std::move(read));
}

std::unique_ptr<SplitEnumerator> RestoreEnumerator(FileRead read, const std::string& state) {
  return std::make_unique<Enumerator>(std::move(read), EnumeratorState::From(state));
}

}  // namespace tailrace::files
