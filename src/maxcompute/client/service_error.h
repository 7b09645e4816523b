#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/retry.h"
#include "tailrace/error.h"

namespace tailrace::maxcompute {

/// What the service said when it refused a request.
struct Refusal {
  /// From XML, JSON or anything else.
  static Refusal Parse(int status, std::string_view body);

  /// True if it was too busy, which is no reason to give up.
  bool is_throttled() const;
  bool has_lost_session() const;
  bool has_lost_data() const;
  bool wants_v2_signature() const;

  ErrorKind kind() const;
  /// With the remedy, if one is known.
  std::string Describe() const;

  int status = 0;
  std::string code;
  std::string message;
  /// How long it asks the client to stay away.
  Duration hold{};
};

class ServiceError : public Error {
 public:
  ServiceError(const Refusal& refusal, const std::string& message)
      : Error(refusal.kind(), message), refusal_(std::make_shared<Refusal>(refusal)) {}

  /// A blank one if `error` is not the service's.
  static const Refusal& RefusalIn(const Error& error);

 private:
  std::shared_ptr<const Refusal> refusal_;
};

/// The retry rules for one request: throttling is waited out, however long it lasts, and other
/// failures that may pass are retried as the policy says.
class Retrier {
 public:
  Retrier(RetryPolicy policy, const std::stop_token& stop) : backoff_(std::move(policy), stop) {}

  /// Call it while `failure` is being handled. Rethrows that if it will not pass.
  Duration DelayAfter(const Error& failure);

  void NoteProgress() {
    backoff_.NoteProgress();
    throttled_delay_ = {};
    new_signatures_ = 0;
  }

 private:
  Backoff backoff_;
  Duration throttled_delay_{};
  int new_signatures_ = 0;
};

}  // namespace tailrace::maxcompute
