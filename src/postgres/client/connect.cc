#include "postgres/client/connect.h"

#include <poll.h>
#include <sys/socket.h>

#include <future>
#include <thread>
#include <vector>

#include "core/text.h"
#include "postgres/client/server_error.h"

namespace tailrace::postgres {
namespace {

/// For each address, as libpq's `connect_timeout`, which only its blocking calls obey.
Duration AttemptLimit(const ResolvedLogin& login) {
  for (const Parameters* source : {&login.parameters, &login.environment}) {
    if (const auto given = source->find("connect_timeout"); given != source->end()) {
      const int seconds = ParseNumber<int>(Trim(given->second)).value_or(0);
      return seconds > 0 ? Duration(std::chrono::seconds(seconds)) : kForever;
    }
  }
  return std::chrono::seconds(20);
}

Handle StartConnecting(const Parameters& parameters) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : parameters) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  Handle handle(PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/0));
  if (!handle) throw std::bad_alloc();
  // The only way to learn the SQLSTATE of a refused login.
  PQsetErrorVerbosity(handle.get(), PQERRORS_VERBOSE);
  PQsetNoticeReceiver(handle.get(), [](void*, const PGresult*) {}, nullptr);
  return handle;
}

Handle Negotiate(const ResolvedLogin& login, const std::stop_token& stop) {
  Handle handle = StartConnecting(login.parameters);
  PGconn* const connection = handle.get();
  const Duration limit = AttemptLimit(login);
  bool timed_out = false;
  auto status =
      PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (status == PGRES_POLLING_READING || status == PGRES_POLLING_WRITING) {
    const int16_t event = status == PGRES_POLLING_READING ? POLLIN : POLLOUT;
    timed_out = !WaitForSocket(PQsocket(connection), event, Clock::now() + limit, stop);
    // Breaking the socket sends libpq on to the next address, if there is one.
    if (timed_out) shutdown(PQsocket(connection), SHUT_RDWR);
    status = PQconnectPoll(connection);
  }
  if (status == PGRES_POLLING_OK) return handle;

  const Error error =
      timed_out ? Error(ErrorKind::kConnectionFailed,
                        fmt::format("Cannot connect: {}:{} did not answer within {:g} s.",
                                    PQhost(connection), PQport(connection), InSeconds(limit)))
                : ConnectError(PQerrorMessage(connection));
  throw Error(error.kind(), login.secrets.Conceal(error.what()));
}

}  // namespace

Handle Connect(const ResolvedLogin& login, const Patience& patience) {
  // libpq looks up host names with no way to interrupt it, so connect on a thread that can be left
  // behind. It stops at its next wait.
  std::packaged_task<Handle(const std::stop_token&)> attempt(
      [login](const std::stop_token& stop) { return Negotiate(login, stop); });
  std::future<Handle> result = attempt.get_future();
  std::stop_source abandon;
  std::thread(std::move(attempt), abandon.get_token()).detach();

  const Deadline deadline = Clock::now() + patience.timeout;
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (patience.stop.stop_requested() || Clock::now() > deadline) {
      abandon.request_stop();
      ThrowIfStopped(patience.stop);
      patience.GiveUp();
    }
  }
  return result.get();
}

}  // namespace tailrace::postgres
