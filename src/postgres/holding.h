#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "connector/source.h"
#include "postgres/client/client.h"

namespace tailrace::postgres {

/// What a job with checkpoints keeps on a server between its runs. Each is empty if it has none.
struct Holding {
  std::string slot = {};
  std::string publication = {};
  /// Quoted. The job has one row of it, under its claim's name.
  std::string progress_table = {};
};

void Record(const Claim& claim, const Login& login, const Holding& holding);

/// Removes from the server what a claim has recorded. Doing so again changes nothing.
void Release(const std::string& holding, const std::optional<std::string>& password,
             const std::stop_token& stop);

/// A holding that no checkpoint refers to yet, and that is therefore of no use to a next run.
class ProvisionalHolding {
 public:
  /// Removes what a run that died has left of it.
  ProvisionalHolding(Client client, Connection& connection, Holding holding);
  ProvisionalHolding(const ProvisionalHolding&) = delete;
  ProvisionalHolding& operator=(const ProvisionalHolding&) = delete;
  ~ProvisionalHolding();

  /// Lets it outlive this object.
  void Keep() { is_kept_ = true; }

 private:
  Client client_;
  Holding holding_;
  bool is_kept_ = false;
};

}  // namespace tailrace::postgres
