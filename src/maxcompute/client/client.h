#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <stop_token>
#include <string>
#include <vector>

#include "core/secrets.h"
#include "maxcompute/client/request.h"
#include "maxcompute/client/service_error.h"

namespace tailrace {
class Http;
class Transfer;
}  // namespace tailrace

namespace tailrace::maxcompute {

/// Where a table is and who asks for it. Any part may refer to a secret, and an empty one is unset.
struct Login {
  /// "project.table", as it was given.
  std::string label() const;

  std::string endpoint;
  std::string tunnel_endpoint;
  std::string quota;
  std::string project;
  std::string schema;
  std::string table;
  std::string access_id;
  std::string access_key;
  std::string security_token;
  std::string region;
};

/// Throws unless it is an HTTP or HTTPS address. Gives it without a final slash.
std::string CheckEndpoint(std::string_view option, std::string url);

struct Answer {
  std::string body;
  /// Those that callers need, under names in lower case.
  HttpFields headers;
};

/// Routes, signs and retries the requests about one table. Thread-safe.
class Client {
 public:
  Client(Login login, RetryPolicy retries, std::stop_token stop,
         std::shared_ptr<Metrics> metrics = nullptr);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  const std::string& label() const { return label_; }
  const std::stop_token& stop() const { return stop_; }
  Retrier NewRetrier() const { return {retries_, stop_}; }

  Request Metadata(HttpFields query) const;
  /// `partition` is spelled as "ds=1,hh=2", and is empty if the table has none.
  Request Tunnel(std::string method, std::string_view resource, const std::string& partition,
                 HttpFields query) const;
  Request Storage(std::string method, std::string_view resource, HttpFields query) const;

  // `action` says what a request is for, as in "Reading rows 0 to 9 of shop.orders".

  /// Tries once.
  Answer Attempt(const Request& request, const std::string& action);
  Answer Call(const Request& request, const std::string& action);
  /// Calls `attempt` until it returns, or fails in a way that will not pass.
  void Retry(RetryPolicy policy, const std::function<void()>& attempt) const;
  void Retry(const std::function<void()>& attempt) const { Retry(retries_, attempt); }
  /// Calls, and passes the answer to `read`, which may take its fields on trust.
  void CallForJson(const Request& request, const std::string& action,
                   const std::function<void(const nlohmann::json&)>& read);

  /// Starts a request whose answer the caller takes as it comes.
  std::unique_ptr<Transfer> Start(Http& http, Request request);
  /// Throws unless the transfer, which is done, succeeded.
  void Check(Transfer& transfer, Service service, const std::string& action);
  /// Throws `cause` with the action and the request's id added.
  [[noreturn]] void Blame(const Error& cause, const Transfer& transfer, const std::string& action);

 private:
  std::string Resolve(const std::string& text);
  std::string Explain(std::string_view cause, const Transfer& transfer, const std::string& action);
  std::string TunnelEndpoint();

  Login given_;
  std::string label_;
  RetryPolicy retries_;
  std::stop_token stop_;

  std::mutex mutex_;
  Secrets secrets_;
  std::vector<std::unique_ptr<Http>> idle_;

  /// With all but the keys resolved.
  Login login_;
  /// By service.
  std::array<std::atomic<bool>, 2> refuses_v4_{};
  std::mutex routing_mutex_;
  std::string routed_;
};

/// Calls `read` with the JSON, and throws if that is not what it expects.
void ReadJson(std::string_view text, const std::string& action,
              const std::function<void(const nlohmann::json&)>& read);

/// For a field that comes as a number from some servers, and as text from others.
std::string TextOf(const nlohmann::json& value);

/// Calls `is_ready` at growing intervals until it is true. Throws after `patience`.
void Await(const std::function<bool()>& is_ready, Duration patience, const std::string& action,
           const std::stop_token& stop);

/// How long the service may take to set up or commit a session.
constexpr std::chrono::minutes kSessionPatience(30);

}  // namespace tailrace::maxcompute
