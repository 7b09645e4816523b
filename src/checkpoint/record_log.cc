// docs/checkpoint-format.md describes these bytes.

#include "checkpoint/record_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>

#include "core/bytes.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/hash.h"

namespace tailrace {
namespace {

constexpr int64_t kSegmentBytes = 16 << 20;
constexpr std::string_view kSegmentSuffix = ".log";
constexpr size_t kFrameBytes = 29;
constexpr size_t kHeadBytes = 24;

std::string FrameOf(Label label, std::string_view body) {
  std::string frame(1, static_cast<char>(label.kind));
  AppendBigEndian(frame, label.subject);
  AppendBigEndian(frame, label.number);
  AppendBigEndian(frame, uint64_t{body.size()});
  AppendBigEndian(frame, StableHash(frame) ^ StableHash(body));
  return frame;
}

/// The label, and the size of the body.
std::pair<Label, uint64_t> ParseFrame(std::string_view frame) {
  ByteReader read(frame);
  const Label label{static_cast<Label::Kind>(read.Read<uint8_t>()), read.Read<uint32_t>(),
                    read.Read<int64_t>()};
  return {label, read.Read<uint64_t>()};
}

std::string HeadOf(LogPosition start, LogPosition synced) {
  std::string head;
  AppendBigEndian(head, start);
  AppendBigEndian(head, synced);
  AppendBigEndian(head, StableHash(head));
  return head;
}

std::set<LogPosition> SegmentsIn(const std::string& folder) {
  std::set<LogPosition> segments;
  for (const std::string& name : VisibleNames(folder)) {
    LogPosition start = 0;
    const char* const suffix = std::from_chars(name.data(), name.data() + name.size(), start).ptr;
    if (suffix == kSegmentSuffix) segments.insert(start);
  }
  return segments;
}

}  // namespace

class RecordLog::File {
 public:
  File(std::string path, int flags)
      : path_(std::move(path)), file_(open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
    if (file_ < 0 && errno == ENOENT) FailCheckpointIsDamaged(path_, "is missing");
    if (file_ < 0) FailTo("open", path_, errno);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(file_); }

  size_t size() const { return Checked("read", lseek(file_, 0, SEEK_END)); }

  /// Less at the end of the file.
  std::string Read(int64_t offset, size_t size) const {
    std::string bytes(size, '\0');
    size_t filled = 0;
    while (filled < size) {
      const int64_t got = Checked("read", pread(file_, &bytes[filled], size - filled, offset));
      if (got == 0) break;
      filled += got;
      offset += got;
    }
    bytes.resize(filled);
    return bytes;
  }

  void Write(int64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const int64_t written = Checked("write", pwrite(file_, bytes.data(), bytes.size(), offset));
      bytes.remove_prefix(written);
      offset += written;
    }
  }

  void Truncate(int64_t size) const { Checked("write", ftruncate(file_, size)); }
  void Sync() const { Checked("write", fdatasync(file_)); }

 private:
  int64_t Checked(std::string_view verb, int64_t result) const {
    if (result < 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
      Fail(ErrorKind::kSetup,
           "There is no space left for {}. Free some and start the job again: its last checkpoint "
           "is whole.",
           Printable(path_));
    }
    if (result < 0) FailTo(verb, path_, errno);
    return result;
  }

  std::string path_;
  int file_;
};

void FailCheckpointIsDamaged(const std::string& path, std::string_view how) {
  Fail(ErrorKind::kContinuity, "The checkpoint is damaged: {} {}.", Printable(path), how);
}

LogPosition ParseRecords(std::string_view bytes, LogPosition start,
                         const std::function<void(const Record&)>& visit) {
  while (bytes.size() >= kFrameBytes) {
    const auto [label, size] = ParseFrame(bytes);
    const std::string_view body = bytes.substr(kFrameBytes, size);
    if (!bytes.starts_with(FrameOf(label, body))) break;
    const auto end = static_cast<LogPosition>(start + kFrameBytes + size);
    visit({label, body, start, end});
    bytes.remove_prefix(kFrameBytes + size);
    start = end;
  }
  return start;
}

void RecordLog::Create(const std::string& folder) {
  const File head(folder + "/head", O_WRONLY | O_CREAT);
  head.Write(0, HeadOf(0, 0));
  head.Sync();
}

RecordLog::RecordLog(std::string folder, const std::function<void(const Record&)>& visit)
    : folder_(std::move(folder)), head_(std::make_shared<File>(folder_ + "/head", O_RDWR)) {
  const std::string head = head_->Read(0, kHeadBytes + 1);
  if (head.size() == kHeadBytes) {
    ByteReader read(head);
    end_ = read.Read<LogPosition>();
    synced_ = read.Read<LogPosition>();
  }
  if (head != HeadOf(end_, synced_)) FailCheckpointIsDamaged(folder_ + "/head", "has changed");

  const std::set<LogPosition> found = SegmentsIn(folder_);
  while (found.contains(end_) && segments_.insert(end_).second) {
    const File segment(PathOf(end_), O_RDONLY);
    end_ = ParseRecords(segment.Read(0, segment.size()), end_, visit);
  }
  if (end_ >= synced_) return;
  FailCheckpointIsDamaged(folder_, fmt::format("is whole only up to byte {} of {}", end_, synced_));
}

LogPosition RecordLog::start() const {
  const std::scoped_lock lock(mutex_);
  return segments_.empty() ? end_ : *segments_.begin();
}

LogPosition RecordLog::end() const {
  const std::scoped_lock lock(mutex_);
  return end_;
}

void RecordLog::ContinueAt(LogPosition end) {
  Change([&] {
    end_ = std::max(end, synced_);
    segments_.erase(segments_.upper_bound(end_), segments_.end());
    for (const LogPosition segment : SegmentsIn(folder_)) {
      if (!segments_.contains(segment)) std::filesystem::remove(PathOf(segment));
    }
    if (segments_.empty()) segments_.insert(end_);
    last_segment_ = std::make_shared<File>(PathOf(*segments_.rbegin()), O_WRONLY | O_CREAT);
    last_segment_->Truncate(end_ - *segments_.rbegin());
    // The last run may have died between writing its checkpoint and syncing it.
    last_segment_->Sync();
    tailrace::Sync(folder_);
    synced_ = end_;
    WriteHead();
  });
}

LogPosition RecordLog::Append(Label label, std::string_view body) {
  const std::string frame = FrameOf(label, body);
  LogPosition position = 0;
  Change([&] {
    if (end_ - *segments_.rbegin() >= kSegmentBytes) StartSegment();
    const int64_t offset = end_ - *segments_.rbegin();
    last_segment_->Write(offset, frame);
    last_segment_->Write(offset + std::ssize(frame), body);
    position = std::exchange(end_, end_ + std::ssize(frame) + std::ssize(body));
  });
  return position;
}

void RecordLog::Sync() {
  std::shared_ptr<File> segment;
  LogPosition end = 0;
  Change([&] {
    segment = last_segment_;
    end = end_;
  });
  try {
    segment->Sync();
  } catch (const Error&) {
    Change([] { throw; });
  }
  // The head needs no sync of its own: it may say too little, but never too much.
  Change([&] {
    synced_ = std::max(synced_, end);
    WriteHead();
  });
}

void RecordLog::DropBefore(LogPosition position, int64_t enough_bytes) {
  std::vector<LogPosition> dropped;
  Change([&] {
    const LogPosition enough = *segments_.begin() + enough_bytes;
    while (segments_.size() > 1 && *segments_.begin() < enough &&
           *std::next(segments_.begin()) <= position) {
      dropped.push_back(segments_.extract(segments_.begin()).value());
    }
    if (!dropped.empty()) WriteHead();
  });
  if (!dropped.empty()) head_->Sync();
  for (const LogPosition segment : dropped) std::filesystem::remove(PathOf(segment));
}

std::string RecordLog::Read(LogPosition position) const {
  std::unique_lock lock(mutex_);
  const LogPosition segment = *std::prev(segments_.upper_bound(position));
  lock.unlock();
  const File file(PathOf(segment), O_RDONLY);
  const int64_t offset = position - segment;
  if (const std::string frame = file.Read(offset, kFrameBytes); frame.size() == kFrameBytes) {
    const auto [label, size] = ParseFrame(frame);
    std::string body = file.Read(offset + int64_t{kFrameBytes}, std::min(size, file.size()));
    if (frame == FrameOf(label, body)) return body;
  }
  FailCheckpointIsDamaged(PathOf(segment), "has changed");
}

std::string RecordLog::PathOf(LogPosition segment) const {
  return fmt::format("{}/{:019}{}", folder_, segment, kSegmentSuffix);
}

void RecordLog::StartSegment() {
  last_segment_->Sync();
  last_segment_ = std::make_shared<File>(PathOf(end_), O_WRONLY | O_CREAT | O_TRUNC);
  segments_.insert(end_);
  tailrace::Sync(folder_);
}

void RecordLog::WriteHead() { head_->Write(0, HeadOf(*segments_.begin(), synced_)); }

void RecordLog::Change(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    change();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

}  // namespace tailrace
