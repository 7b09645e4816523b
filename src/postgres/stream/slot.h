#pragma once

#include <memory>
#include <string>

#include "postgres/client/client.h"

namespace tailrace::postgres {

/// The position that a user's slot has confirmed, once no other client is reading it.
Lsn CheckUsersSlot(Connection& connection, const std::string& slot);

/// Throws if the slot has moved past `position`; the server would skip ahead in silence.
void CheckSlotReaches(Connection& connection, const std::string& slot, Lsn position);

/// Makes `copy` a temporary slot of this connection, at the position of `original`. A broken
/// connection that still holds a slot named `copy` is ended first.
void CopySlot(Connection& connection, const std::string& original, const std::string& copy);

/// A temporary slot that is not being read, on a connection of its own.
///
/// A stream has two temporary slots, the anchor and the one that it reads. Either can be rebuilt as
/// a copy of its twin, so the stream survives the loss of a connection; and both die with the
/// process, so none is left behind.
class HeldSlot {
 public:
  struct Start {
    Lsn lsn;
    /// Valid until this slot is next used.
    std::string snapshot;
  };

  /// Connects, under the application name `job`.
  HeldSlot(Client client, std::string job, std::string name, std::string twin);

  /// Waits for the transactions that are writing.
  Start Create();
  void CopyTwin() { CopySlot(*connection_, twin_, name_); }

  /// Follows the twin, so that the server can free its log, and rebuilds the slot if it was lost.
  void KeepAlive();

 private:
  void Advance();

  Client client_;
  std::string job_;
  std::string name_;
  std::string twin_;
  std::unique_ptr<Connection> connection_;
  Periodic advance_{std::chrono::seconds(1)};
  Periodic catch_up_{std::chrono::seconds(5)};
};

}  // namespace tailrace::postgres
