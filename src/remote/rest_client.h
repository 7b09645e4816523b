#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <stop_token>
#include <string>

#include "core/http.h"
#include "tailrace/options.h"

namespace tailrace::remote {

using Json = nlohmann::json;

/// Throws unless the settings name a cluster.
std::string ClusterUrl(const Options& config);

/// Flink's REST API, for one thread. A refusal is thrown as the error that caused it.
class RestClient {
 public:
  RestClient(std::string url, const std::stop_token& stop);

  const std::stop_token& stop() const { return stop_; }

  /// These two ride out a short loss of the job manager.
  Json Get(const std::string& path, const HttpFields& query = {});
  /// Nothing if the cluster has no such thing.
  std::optional<Json> Find(const std::string& path, const HttpFields& query = {});

  Json Post(const std::string& path, const Json& body);
  Json Upload(const std::string& path, std::string_view file_name, std::string_view bytes);
  /// With no body.
  void Send(const char* method, const std::string& path, const HttpFields& query = {});

 private:
  std::optional<Json> Exchange(const HttpRequest& request);
  Json Found(std::optional<Json> answer, const std::string& path) const;

  std::string url_;
  std::stop_token stop_;
  Http http_;
};

}  // namespace tailrace::remote
