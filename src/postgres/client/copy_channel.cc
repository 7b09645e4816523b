#include "postgres/client/copy_channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "postgres/client/server_error.h"

namespace tailrace::postgres {
namespace {

bool IsTcp(int socket) {
  int domain = AF_UNIX;
  socklen_t size = sizeof(domain);
  getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size);
  return domain != AF_UNIX;
}

}  // namespace

CopyChannel::CopyChannel(Connection& connection, std::string_view command, size_t buffer_size)
    : connection_(connection),
      socket_(PQsocket(connection.handle_.get())),
      is_tcp_(IsTcp(socket_)),
      tls_(static_cast<SSL*>(PQsslStruct(connection.handle_.get(), "OpenSSL"))),
      buffer_size_(buffer_size) {
  // Replication ends when its connection does, and has nothing to cancel.
  connection_.in_query_ = !connection_.is_replication_;
  SendMessage('Q', std::string(command) + '\0');
  if (tls_ != nullptr) SSL_set_read_ahead(tls_, 1);
}

CopyChannel::~CopyChannel() {
  if (tls_ != nullptr) SSL_set_read_ahead(tls_, 0);
}

void CopyChannel::HandleControl(char type, std::string_view body) {
  if (type == 'E') throw ServerError::Parse(body);
  if (type == 'Z') {
    finished_ = true;
    connection_.in_query_ = false;
  }
}

void CopyChannel::LetDataGather(Duration time) {
  // A Unix socket holds only a few hundred messages.
  constexpr std::chrono::microseconds kTimeToFillUnixSocket(100);
  if (last_received_ < buffer_size_ / 2)
    Sleep(is_tcp_ ? time : kTimeToFillUnixSocket, connection_.patience().stop);
}

bool CopyChannel::Receive(Deadline deadline) {
  const Patience& patience = connection_.patience();
  ThrowIfStopped(patience.stop);
  MakeRoom();
  while (true) {
    last_received_ = Read(buffer_.get() + end_, capacity_ - end_);
    if (last_received_ > 0) break;
    const auto began = Clock::now();
    const bool readable =
        began < deadline && WaitForSocket(socket_, POLLIN, deadline, patience.stop);
    silence_ += Clock::now() - began;
    if (readable) continue;
    if (silence_ >= patience.timeout) patience.GiveUp();
    return false;
  }
  end_ += last_received_;
  silence_ = {};
  return true;
}

std::vector<bool> CopyChannel::WaitForAny(std::span<CopyChannel* const> channels,
                                          Deadline deadline) {
  const Patience& patience = channels.front()->connection_.patience();
  const auto has_pending = [](const CopyChannel* channel) {
    // After a read that filled the buffer, TLS may hold bytes that the socket no longer shows.
    return channel->tls_ != nullptr && channel->end_ == channel->capacity_;
  };
  std::vector<pollfd> sockets;
  for (const CopyChannel* channel : channels) sockets.push_back({channel->socket_, POLLIN, 0});
  const auto began = Clock::now();
  WaitForSockets(sockets, std::ranges::any_of(channels, has_pending) ? began : deadline,
                 patience.stop);
  const Duration waited = Clock::now() - began;

  std::vector<bool> ready;
  for (CopyChannel* channel : channels) {
    ready.push_back(sockets[ready.size()].revents != 0 || has_pending(channel));
    if (ready.back()) continue;
    channel->silence_ += waited;
    if (channel->silence_ >= patience.timeout) patience.GiveUp();
  }
  return ready;
}

// Moves the unfinished message to the front of a buffer that can hold it whole.
void CopyChannel::MakeRoom() {
  const std::string_view kept(buffer_.get() + begin_, end_ - begin_);
  const size_t needed = kept.size() >= kHeaderSize ? MessageSize(kept.data()) : 0;
  const size_t capacity = std::max(buffer_size_, needed);
  if (capacity > capacity_ || capacity < capacity_ / 16) {
    auto buffer = std::make_unique_for_overwrite<char[]>(capacity);  // NOLINT(*-avoid-c-arrays)
    kept.copy(buffer.get(), kept.size());
    buffer_ = std::move(buffer);
    capacity_ = capacity;
  } else if (begin_ > 0) {
    std::memmove(buffer_.get(), kept.data(), kept.size());
  }
  begin_ = 0;
  end_ = kept.size();
}

void CopyChannel::SendMessage(char type, std::string_view body) {
  std::string message(1, type);
  AppendBigEndian(message, static_cast<int32_t>(body.size() + kHeaderSize - 1));
  message += body;
  const Patience& patience = connection_.patience();
  for (std::string_view rest = message; !rest.empty();) {
    const size_t written = Write(rest);
    rest.remove_prefix(written);
    if (written == 0 &&
        !WaitForSocket(socket_, POLLOUT, Clock::now() + patience.timeout, patience.stop)) {
      patience.GiveUp();
    }
  }
}

size_t CopyChannel::Read(char* into, size_t size) {
  if (tls_ == nullptr) return CheckTransfer(recv(socket_, into, size, 0));
  // TLS gives one record at a time. A failure after the first is met again on the next call.
  ERR_clear_error();
  const auto read_record = [&](size_t offset) {
    return SSL_read(tls_, into + offset, static_cast<int>(std::min(size - offset, buffer_size_)));
  };
  size_t total = CheckTransfer(read_record(0));
  while (total > 0 && total < size) {
    const int record = read_record(total);
    if (record <= 0) break;
    total += record;
  }
  return total;
}

size_t CopyChannel::Write(std::string_view bytes) {
  if (tls_ == nullptr)
    return CheckTransfer(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
  ERR_clear_error();
  return CheckTransfer(SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size())));
}

size_t CopyChannel::CheckTransfer(ssize_t result) {
  if (result > 0) return result;
  const int cause = errno;
  if (tls_ != nullptr) {
    const int status = SSL_get_error(tls_, static_cast<int>(result));
    if (status == SSL_ERROR_WANT_READ || status == SSL_ERROR_WANT_WRITE) return 0;
  } else if (result < 0 && (cause == EAGAIN || cause == EINTR)) {
    return 0;
  }
  connection_.lost_ = true;
  FailConnectionLost(result < 0 && tls_ == nullptr ? std::generic_category().message(cause)
                                                   : "the server closed it");
}

}  // namespace tailrace::postgres
