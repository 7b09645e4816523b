#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "postgres/client/connection.h"

struct ssl_st;

namespace tailrace::postgres {

/// Runs one COPY or START_REPLICATION on an idle connection, reading its socket directly.
///
/// libpq would allocate and copy each row, and wake for every few kilobytes; that costs more than
/// decoding does. It still connects, logs in and sets up TLS, and it gets the connection back, none
/// the wiser, when the command has finished.
class CopyChannel {
 public:
  /// Small enough to stay in the processor's cache between the kernel's copy and the decoder.
  static constexpr size_t kDefaultBufferSize = size_t{256} << 10;

  CopyChannel(Connection& connection, std::string_view command,
              size_t buffer_size = kDefaultBufferSize);
  CopyChannel(const CopyChannel&) = delete;
  CopyChannel& operator=(const CopyChannel&) = delete;
  ~CopyChannel();

  /// The next CopyData payload that has arrived whole. It stays valid until `Receive`.
  std::optional<std::string_view> Next() {
    while (end_ - begin_ >= kHeaderSize) {
      const char* const header = buffer_.get() + begin_;
      const size_t size = MessageSize(header);
      if (size > end_ - begin_) break;
      begin_ += size;
      const std::string_view body(header + kHeaderSize, size - kHeaderSize);
      if (header[0] == 'd') return body;
      HandleControl(header[0], body);
    }
    return std::nullopt;
  }

  /// Waits for more bytes. False if the deadline came first.
  bool Receive(Deadline deadline);
  /// Waits until any has bytes to receive, and says which do. Throws if one has been silent too
  /// long.
  static std::vector<bool> WaitForAny(std::span<CopyChannel* const> channels, Deadline deadline);
  /// Lets a busy server get ahead, unless it is ahead already. Reading each packet as it comes
  /// costs both sides a wake-up apiece; left unread, its small writes merge into large packets.
  void LetDataGather(Duration time);

  void Send(std::string_view payload) { SendMessage('d', payload); }

  /// True once the command has ended.
  bool finished() const { return finished_; }

 private:
  static constexpr size_t kHeaderSize = 5;

  static size_t MessageSize(const char* header) {
    const auto length = LoadBigEndian<int32_t>(header + 1);
    if (length < 4) FailMalformed("a message of negative length");
    return static_cast<size_t>(length) + 1;
  }

  void HandleControl(char type, std::string_view body);
  void SendMessage(char type, std::string_view body);
  void MakeRoom();
  /// Both give the bytes moved, which is none if they would have to wait.
  size_t Read(char* into, size_t size);
  size_t Write(std::string_view bytes);
  size_t CheckTransfer(ssize_t result);

  Connection& connection_;
  int socket_;
  bool is_tcp_;
  ssl_st* tls_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays): left uninitialised.
  size_t buffer_size_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  size_t last_received_ = 0;
  Duration silence_{};
  bool finished_ = false;
};

}  // namespace tailrace::postgres
