#pragma once

#include <curl/curl.h>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/byte_buffer.h"
#include "core/http_request.h"
#include "core/wait.h"
#include "tailrace/error.h"

namespace tailrace {

class Transfer;

/// Runs any number of transfers on one thread, and keeps their connections for the next ones.
class Http {
 public:
  explicit Http(std::stop_token stop);

  /// Sends and receives what it can. If that is nothing, it first waits for something until the
  /// deadline.
  void Advance(Deadline deadline);

 private:
  friend class Transfer;

  /// True if any transfer moved on.
  bool Perform(Duration waited);

  std::stop_token stop_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
  std::vector<Transfer*> transfers_;
};

/// One request and its answer. Destroying it abandons them.
class Transfer {
 public:
  Transfer(Http& http, const std::string& endpoint, const HttpRequest& request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  /// Zero until the headers begin to arrive.
  int status() const;
  /// Empty if the answer has no such header.
  std::string Header(const char* name) const;
  /// The part of the body that has come and not been taken.
  ByteBuffer& received() { return received_; }

  bool is_done() const { return is_done_; }
  /// Why the answer is not whole.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  friend class Http;

  static size_t OnBody(char* bytes, size_t size, size_t count, void* self) noexcept;
  void BeginTurn();
  /// True if any bytes have moved since the last call.
  bool NoteProgress(Duration waited);
  void Finish(CURLcode result);

  Http& http_;
  std::string endpoint_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::string reason_ = std::string(CURL_ERROR_SIZE, '\0');
  ByteBuffer received_;
  size_t turn_bytes_ = 0;
  int64_t moved_bytes_ = 0;
  /// Only time spent waiting counts, so that back-pressure does not.
  Duration silence_{};
  bool is_done_ = false;
  std::optional<Error> failure_;
};

}  // namespace tailrace
