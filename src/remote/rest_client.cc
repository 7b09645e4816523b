#include "remote/rest_client.h"

#include "core/cluster_config.h"
#include "remote/failure.h"

namespace tailrace::remote {

std::string ClusterUrl(const Options& config) {
  OptionReader read(config);
  const std::optional<std::string> url = ReadClusterUrl(read);
  Require(url.has_value(),
          "Set rest.address, and rest.port unless it is 8081, to those of the "
          "Flink cluster's job manager.");
  return url.value();
}

RestClient::RestClient(std::string url, const std::stop_token& stop)
    : url_(std::move(url)), stop_(stop), http_(stop) {}

Json RestClient::Get(const std::string& path, const HttpFields& query) {
  return Found(Find(path, query), path);
}

std::optional<Json> RestClient::Find(const std::string& path, const HttpFields& query) {
  constexpr int kRetries = 10;
  for (int retry = 1;; ++retry) {
    try {
      return Exchange({.path = path, .query = query});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnectionFailed || retry > kRetries) throw;
    }
    Sleep(std::chrono::milliseconds(500) * retry, stop_);
  }
}

Json RestClient::Post(const std::string& path, const Json& body) {
  const std::string text = body.dump();
  return Found(Exchange({.method = "POST",
                         .path = path,
                         .headers = {{"Content-Type", "application/json"}},
                         .body = text}),
               path);
}

Json RestClient::Upload(const std::string& path, std::string_view file_name,
                        std::string_view bytes) {
  const std::string form = fmt::format(
      "--tailrace\r\nContent-Disposition: form-data; name=\"jarfile\"; filename=\"{}\"\r\n"
      "Content-Type: application/x-java-archive\r\n\r\n{}\r\n--tailrace--\r\n",
      file_name, bytes);
  const std::optional<Json> answer =
      Exchange({.method = "POST",
                .path = path,
                .headers = {{"Content-Type", "multipart/form-data; boundary=tailrace"}},
                .body = form});
  if (!answer) {
    Fail(ErrorKind::kSetup,
         "{} takes no jobs. It must be a Flink session cluster with web.submit.enable left on.",
         url_);
  }
  return *answer;
}

void RestClient::Send(const char* method, const std::string& path, const HttpFields& query) {
  Found(Exchange({.method = method, .path = path, .query = query}), path);
}

std::optional<Json> RestClient::Exchange(const HttpRequest& request) {
  Transfer transfer(http_, url_, request);
  while (!transfer.is_done()) http_.Advance(Clock::now() + kForever);
  if (const auto& failure = transfer.failure()) throw Error(*failure);
  const int status = transfer.status();
  if (status == 404) return std::nullopt;
  if (status == 401 || status == 403)
    Fail(ErrorKind::kAuthentication, "{} asks for a login (HTTP {}), and none can be given.", url_,
         status);
  if (status >= 502 && status <= 504)
    Fail(ErrorKind::kConnectionFailed, "{} has no job manager just now (HTTP {}).", url_, status);

  Json answer = Json::parse(transfer.received().view(), nullptr, /*allow_exceptions=*/false);
  if (status / 100 == 2 && !answer.is_discarded()) return answer;
  if (!answer.contains("errors") || answer["errors"].empty()) {
    Fail(ErrorKind::kSetup,
         "{} does not answer as Flink does (HTTP {}). Check rest.address and rest.port.", url_,
         status);
  }
  constexpr std::string_view kPreamble = "<Exception on server side:\n";
  const std::string trace = ReplaceAll(answer["errors"].back().get<std::string>(), kPreamble, "");
  if (trace.find("FlinkJobNotFoundException") != std::string::npos) return std::nullopt;
  throw ErrorFromTrace(trace);
}

Json RestClient::Found(std::optional<Json> answer, const std::string& path) const {
  if (!answer) {
    Fail(ErrorKind::kNotFound,
         "The cluster at {} has no {}. It forgets a job some time after its end, and all when it "
         "restarts.",
         url_, path);
  }
  return *std::move(answer);
}

}  // namespace tailrace::remote
