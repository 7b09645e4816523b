#include "runtime/page_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include "core/fail.h"

namespace tailrace {
namespace {

constexpr unsigned kMostConnections = 64;
constexpr unsigned kIdleSeconds = 30;

[[noreturn]] void FailToListen(const std::string& host, int port, std::string_view why) {
  Fail(ErrorKind::kSetup,
       "Cannot serve metrics on port {} of {}: {}. Change metrics.reporter.prom.port or "
       "metrics.reporter.prom.host.",
       port, host, why);
}

/// The library could do this, but would not say why it failed.
int Listen(const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    FailToListen(host, port, gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  const int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  constexpr int kOn = 1;
  if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof(kOn)) == 0 &&
      bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
      listen(listener, kMostConnections) == 0) {
    return listener;
  }
  const int failure = errno;
  if (listener >= 0) close(listener);
  FailToListen(host, port, std::generic_category().message(failure));
}

MHD_Result Respond(MHD_Connection* connection, unsigned status, std::string body = "",
                   const std::string& content_type = "text/plain") {
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  MHD_add_response_header(response.get(), MHD_HTTP_HEADER_CONTENT_TYPE, content_type.c_str());
  return MHD_queue_response(connection, status, response.get());
}

}  // namespace

struct PageServer::Handler {
  static MHD_Result Answer(void* served, MHD_Connection* connection, const char* url,
                           const char* method, const char* /*version*/, const char* /*body*/,
                           size_t* /*body_size*/, void** /*state*/) noexcept {
    const Page& page = *static_cast<const Page*>(served);
    const std::string_view path = url;
    const std::string_view verb = method;
    try {
      if (path != "/" && path != "/metrics") return Respond(connection, MHD_HTTP_NOT_FOUND);
      if (verb != "GET" && verb != "HEAD") return Respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
      return Respond(connection, MHD_HTTP_OK, page.render(), page.content_type);
    } catch (const std::exception&) {
      return MHD_NO;  // This closes the connection.
    }
  }
};

PageServer::PageServer(const std::string& host, int port, std::string content_type,
                       std::function<std::string()> render)
    : page_{std::move(content_type), std::move(render)},
      daemon_(MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr,
                               Handler::Answer, &page_, MHD_OPTION_LISTEN_SOCKET,
                               Listen(host, port), MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
                               MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END)) {
  if (daemon_ == nullptr) FailToListen(host, port, "the server did not start");
}

PageServer::~PageServer() {
  // Closing would leave it listening if a forked child has a copy.
  shutdown(MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd, SHUT_RDWR);
  MHD_stop_daemon(daemon_);
}

}  // namespace tailrace
