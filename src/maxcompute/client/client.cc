#include "maxcompute/client/client.h"

#include <absl/time/clock.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "core/fail.h"
#include "core/http.h"
#include "core/text.h"
#include "maxcompute/client/signing.h"

namespace tailrace::maxcompute {
namespace {

constexpr auto kKeptHeaders = std::to_array<const char*>(
    {"date", "location", "odps-tunnel-routed-server", "odps-tunnel-slot-num"});

void SetIfGiven(HttpFields& fields, const char* name, const std::string& value) {
  if (!value.empty()) fields[name] = value;
}

/// A name goes into a path, so it must not lead anywhere else.
void CheckName(std::string_view option, const std::string& name) {
  if (name.find_first_of("/?#%") == std::string::npos && name != "." && name != "..") return;
  Fail(ErrorKind::kInvalidArgument, "{} must be a plain name, with no '/', '?', '#' or '%'.",
       option);
}

}  // namespace

std::string Login::label() const {
  return schema.empty() ? project + '.' + table : Join({project, schema, table}, ".");
}

std::string CheckEndpoint(std::string_view option, std::string url) {
  static const std::regex kAddress(R"(https?://[^\s/@?#]+(/[^\s@?#]*)?)");
  constexpr size_t kMaxLength = 2000;
  // The address is not shown, since a mistaken one may hold a password.
  if (url.size() > kMaxLength || !std::regex_match(url, kAddress)) {
    Fail(ErrorKind::kInvalidArgument,
         "{} must be an address such as 'https://HOST/api', with no user, password or query.",
         option);
  }
  return url.erase(url.find_last_not_of('/') + 1);
}

Client::Client(Login login, RetryPolicy retries, std::stop_token stop,
               std::shared_ptr<Metrics> metrics)
    : given_(std::move(login)),
      label_(given_.label()),
      retries_(std::move(retries)),
      stop_(std::move(stop)) {
  retries_.metrics = std::move(metrics);
  for (const auto part : {&Login::endpoint, &Login::tunnel_endpoint, &Login::quota, &Login::project,
                          &Login::schema, &Login::table, &Login::region}) {
    login_.*part = Resolve(given_.*part);
  }
  login_.endpoint = CheckEndpoint("endpoint", login_.endpoint);
  if (!login_.tunnel_endpoint.empty()) {
    routed_ = CheckEndpoint("tunnel_endpoint", login_.tunnel_endpoint);
  }
  if (login_.region.empty()) login_.region = RegionOf(login_.endpoint);
  CheckName("project", login_.project);
  CheckName("schema_name", login_.schema);
  CheckName("table_name", login_.table);
  secrets_.Add(given_.access_key, "***");
  secrets_.Add(given_.security_token, "***");
}

Client::~Client() = default;

std::string Client::Resolve(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  return secrets_.Resolve(text);
}

Request Client::Metadata(HttpFields query) const {
  SetIfGiven(query, "curr_schema", login_.schema);
  return {{"GET", fmt::format("/projects/{}/tables/{}", login_.project, login_.table),
           std::move(query)},
          Service::kMetadata};
}

Request Client::Tunnel(std::string method, std::string_view resource, const std::string& partition,
                       HttpFields query) const {
  SetIfGiven(query, "partition", partition);
  SetIfGiven(query, "quotaName", login_.quota);
  const std::string schema = login_.schema.empty() ? "" : "/schemas/" + login_.schema;
  return {
      {std::move(method),
       fmt::format("/projects/{}{}/tables/{}{}", login_.project, schema, login_.table, resource),
       std::move(query),
       {{"x-odps-tunnel-version", "6"},
        {"odps-tunnel-date-transform", "v1"},
        {"odps-tunnel-sdk-support-schema-evolution", "true"}}}};
}

Request Client::Storage(std::string method, std::string_view resource, HttpFields query) const {
  SetIfGiven(query, "quotaName", login_.quota);
  return {{std::move(method),
           fmt::format("/api/storage/v1/projects/{}/schemas/{}/tables/{}{}", login_.project,
                       login_.schema.empty() ? "default" : login_.schema, login_.table, resource),
           std::move(query)}};
}

std::string Client::TunnelEndpoint() {
  const std::scoped_lock lock(routing_mutex_);
  if (!routed_.empty()) return routed_;
  Request request{{"GET", "/projects/" + login_.project + "/tunnel", {{"service", ""}}},
                  Service::kMetadata};
  SetIfGiven(request.query, "quotaName", login_.quota);
  const std::string host(Trim(Attempt(request, "Finding the Tunnel of " + label_).body));
  const std::string scheme = login_.endpoint.substr(0, login_.endpoint.find("//") + 2);
  return routed_ = CheckEndpoint("The Tunnel that MaxCompute names", scheme + host);
}

std::unique_ptr<Transfer> Client::Start(Http& http, Request request) {
  const std::string endpoint =
      request.service == Service::kTunnel ? TunnelEndpoint() : login_.endpoint;
  const absl::Time now = absl::Now();
  const bool signs_v2 = refuses_v4_.at(static_cast<size_t>(request.service));
  request.query["curr_project"] = login_.project;
  request.headers["Date"] = absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", now, absl::UTCTimeZone());
  request.headers["Authorization"] =
      Authorize(request, Resolve(given_.access_id), Resolve(given_.access_key),
                signs_v2 ? "" : login_.region, now);
  SetIfGiven(request.headers, "authorization-sts-token", Resolve(given_.security_token));
  return std::make_unique<Transfer>(http, endpoint, request);
}

std::string Client::Explain(std::string_view cause, const Transfer& transfer,
                            const std::string& action) {
  const std::string id = transfer.Header("x-odps-request-id");
  const std::scoped_lock lock(mutex_);
  return fmt::format("{} failed{}. {}", action, id.empty() ? "" : " (request id " + id + ")",
                     secrets_.Conceal(std::string(cause)));
}

void Client::Blame(const Error& cause, const Transfer& transfer, const std::string& action) {
  throw Error(cause.kind(), Explain(cause.what(), transfer, action));
}

void Client::Check(Transfer& transfer, Service service, const std::string& action) {
  if (const auto& failure = transfer.failure()) Blame(*failure, transfer, action);
  if (transfer.status() / 100 == 2) return;
  Refusal refusal = Refusal::Parse(transfer.status(), transfer.received().view());
  const auto seconds = ParseNumber<uint16_t>(transfer.Header("Retry-After")).value_or(0);
  refusal.hold = std::max<Duration>(refusal.hold, std::chrono::seconds(seconds));
  if (refusal.wants_v2_signature()) refuses_v4_.at(static_cast<size_t>(service)) = true;
  throw ServiceError(refusal, Explain(refusal.Describe(), transfer, action));
}

Answer Client::Attempt(const Request& request, const std::string& action) {
  std::unique_ptr<Http> http;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    http = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!http) http = std::make_unique<Http>(stop_);
  auto transfer = Start(*http, request);
  while (!transfer->is_done()) http->Advance(Clock::now() + kForever);
  Check(*transfer, request.service, action);

  Answer answer{std::string(transfer->received().view())};
  for (const char* name : kKeptHeaders) answer.headers[name] = transfer->Header(name);
  transfer.reset();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(http));
  return answer;
}

void Client::Retry(RetryPolicy policy, const std::function<void()>& attempt) const {
  policy.metrics = retries_.metrics;
  for (Retrier retrier(std::move(policy), stop_);;) {
    try {
      attempt();
      return;
    } catch (const Error& error) {
      Sleep(retrier.DelayAfter(error), stop_);
    }
  }
}

Answer Client::Call(const Request& request, const std::string& action) {
  Answer answer;
  Retry([&] { answer = Attempt(request, action); });
  return answer;
}

void Client::CallForJson(const Request& request, const std::string& action,
                         const std::function<void(const nlohmann::json&)>& read) {
  ReadJson(Call(request, action).body, action, read);
}

void ReadJson(std::string_view text, const std::string& action,
              const std::function<void(const nlohmann::json&)>& read) {
  try {
    read(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    Fail(ErrorKind::kOther, "{} failed. The answer is not MaxCompute's (JSON error {}).", action,
         error.id);
  }
}

std::string TextOf(const nlohmann::json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void Await(const std::function<bool()>& is_ready, Duration patience, const std::string& action,
           const std::stop_token& stop) {
  const Deadline deadline = Clock::now() + patience;
  for (Duration delay = Milliseconds(50); !is_ready();
       delay = std::min(2 * delay, Milliseconds(5000))) {
    if (Clock::now() >= deadline) {
      Fail(ErrorKind::kTimedOut, "{} did not end within {:g} s.", action, InSeconds(patience));
    }
    Sleep(std::min(delay, deadline - Clock::now()), stop);
  }
}

}  // namespace tailrace::maxcompute
