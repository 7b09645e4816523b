#include "postgres/client/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "postgres/client/server_error.h"

namespace tailrace::postgres {
namespace {

/// The longest that closing waits on the server at each step, so that Ctrl-C stays prompt.
constexpr std::chrono::milliseconds kClosingGrace(150);

std::optional<ServerError> ErrorOf(const PGresult* result) {
  const auto field = [&](char name) {
    const char* const text = PQresultErrorField(result, name);
    return std::string_view(text != nullptr ? text : "");
  };
  if (field(PG_DIAG_SQLSTATE).empty()) return std::nullopt;
  return ServerError(
      field(PG_DIAG_SQLSTATE), field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_MESSAGE_DETAIL),
      field(PG_DIAG_MESSAGE_HINT),
      {std::string(field(PG_DIAG_COLUMN_NAME)), std::string(field(PG_DIAG_CONSTRAINT_NAME))});
}

}  // namespace

Connection::Connection(const ResolvedLogin& login, Patience patience)
    : handle_(Connect(login, patience)),
      patience_(std::move(patience)),
      is_replication_(login.parameters.contains("replication")) {
  PQsetErrorVerbosity(handle_.get(), PQERRORS_DEFAULT);
  PQsetnonblocking(handle_.get(), 1);
}

Connection::~Connection() {
  if (lost_) return;
  try {
    if (in_query_) Cancel();
    if (holds_slot_) CloseAndWaitForBackend();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The server gets there anyway, once it sees the socket closed.
  }
}

void Connection::Cancel() {
  // PQcancel has no time-out, so it gets a thread that can be left behind.
  std::packaged_task<void()> send(
      [request = std::shared_ptr<PGcancel>(PQgetCancel(handle_.get()), PQfreeCancel)] {
        std::array<char, 256> message{};
        PQcancel(request.get(), message.data(), message.size());
      });
  const std::future<void> sent = send.get_future();
  std::thread(std::move(send)).detach();
  sent.wait_for(kClosingGrace);
}

// A backend closes its socket last, so by then it has released its slot.
void Connection::CloseAndWaitForBackend() {
  const int socket = fcntl(PQsocket(handle_.get()), F_DUPFD_CLOEXEC, 0);
  handle_.reset();
  if (socket < 0) return;
  const Deadline deadline = Clock::now() + kClosingGrace;
  std::vector<char> discarded(size_t{1} << 16);
  while (Clock::now() < deadline && WaitForSocket(socket, POLLIN, deadline, {}) &&
         recv(socket, discarded.data(), discarded.size(), 0) > 0) {
  }
  close(socket);
}

Rows Connection::Query(const std::string& sql, const std::function<void()>& on_slow) {
  return Collect(PQsendQuery(handle_.get(), sql.c_str()) != 0, on_slow);
}

Rows Connection::QueryCatalog(std::string_view sql) {
  // The planner's guesses for recursive queries are large enough to start its compiler.
  return Query(
      fmt::format("SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; {}; "
                  "SET LOCAL search_path TO DEFAULT",
                  sql));
}

Rows Connection::Execute(const Statement& statement, Format format) {
  if (statement.copy_data) {
    return Collect(PQsendQuery(handle_.get(), statement.sql.c_str()) != 0, {},
                   *statement.copy_data);
  }
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> formats;
  for (const Parameter& parameter : statement.parameters) {
    types.push_back(parameter.type);
    values.push_back(parameter.value ? parameter.value->c_str() : nullptr);
    sizes.push_back(parameter.value ? static_cast<int>(parameter.value->size()) : 0);
    formats.push_back(static_cast<int>(parameter.format));
  }
  const int sent = PQsendQueryParams(handle_.get(), statement.sql.c_str(),
                                     static_cast<int>(types.size()), types.data(), values.data(),
                                     sizes.data(), formats.data(), static_cast<int>(format));
  return Collect(sent != 0, {});
}

void Connection::SetUp(const std::string& sql) {
  if (Contains(set_up_, sql)) return;
  Query(sql);
  set_up_.push_back(sql);
}

// libpq buffers what the socket does not take, and sends it while the result is awaited.
void Connection::SendCopyData(std::string_view data) {
  constexpr size_t kMessageSize = size_t{256} << 10;
  for (size_t sent = 0; sent < data.size(); sent += kMessageSize) {
    const std::string_view part = data.substr(sent, kMessageSize);
    if (PQputCopyData(handle_.get(), part.data(), static_cast<int>(part.size())) != 1) FailLost();
  }
  if (PQputCopyEnd(handle_.get(), nullptr) != 1) FailLost();
}

Rows Connection::Collect(bool sent, const std::function<void()>& on_slow,
                         std::string_view copy_data) {
  if (!sent) FailLost();
  in_query_ = true;
  Rows answer;
  while (true) {
    AwaitResult(on_slow);
    PGresult* const result = PQgetResult(handle_.get());
    if (result == nullptr) break;
    const Rows owner(result);
    if (PQresultStatus(result) == PGRES_TUPLES_OK) answer = owner;
    if (PQresultStatus(result) == PGRES_COPY_IN) SendCopyData(copy_data);
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) continue;
    const auto error = ErrorOf(result);
    if (!error) FailLost();
    Resynchronize();
    throw ServerError(*error);
  }
  in_query_ = false;
  return answer;
}

// Reads up to the end of a query that has failed.
void Connection::Resynchronize() {
  try {
    do {
      AwaitResult({});
    } while (Rows(PQgetResult(handle_.get())).exists());
    in_query_ = false;
  } catch (const Error&) {
    // The server's own error says more than the closed connection that follows it.
    if (!lost_) throw;
  }
}

void Connection::AwaitResult(const std::function<void()>& on_slow) {
  PGconn* const connection = handle_.get();
  Deadline give_up = Clock::now() + patience_.timeout;
  Deadline report = Clock::now() + (on_slow ? Duration(std::chrono::seconds(1)) : kForever);
  while (PQisBusy(connection) != 0) {
    const int unsent = PQflush(connection);
    if (unsent < 0) FailLost();
    const int16_t events = unsent > 0 ? POLLIN | POLLOUT : POLLIN;
    if (WaitForSocket(PQsocket(connection), events, std::min(give_up, report), patience_.stop)) {
      if (PQconsumeInput(connection) == 0) FailLost();
      give_up = Clock::now() + patience_.timeout;
    } else if (Clock::now() >= give_up) {
      patience_.GiveUp();
    } else {
      on_slow();
      report = Clock::now() + std::chrono::seconds(30);
    }
  }
}

void Connection::FailLost() {
  lost_ = true;
  FailConnectionLost(PQerrorMessage(handle_.get()));
}

bool Connection::IsAlive() const {
  // An idle server speaks only to say that it is closing.
  return !lost_ && !in_query_ && !WaitForSocket(PQsocket(handle_.get()), POLLIN, Deadline(), {});
}

std::string Connection::address() const {
  return fmt::format("{}:{}/{}", PQhost(handle_.get()), PQport(handle_.get()), database());
}

bool Connection::is_local() const {
  const std::string_view address = PQhostaddr(handle_.get());  // Empty for a Unix socket.
  return address.empty() || address.starts_with("127.") || address == "::1";
}

bool Connection::is_utf8() const {
  const char* const encoding = PQparameterStatus(handle_.get(), "server_encoding");
  return encoding != nullptr && std::string_view(encoding) == "UTF8";
}

}  // namespace tailrace::postgres
