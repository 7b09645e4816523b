#pragma once

#include <functional>
#include <string>

struct MHD_Daemon;

namespace tailrace {

/// Serves the metrics over HTTP, at / and /metrics, on a thread of its own.
class PageServer {
 public:
  /// Throws if it cannot listen there.
  PageServer(const std::string& host, int port, std::string content_type,
             std::function<std::string()> render);
  PageServer(const PageServer&) = delete;
  PageServer& operator=(const PageServer&) = delete;
  ~PageServer();

 private:
  struct Page {
    std::string content_type;
    std::function<std::string()> render;
  };
  struct Handler;

  Page page_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace tailrace
