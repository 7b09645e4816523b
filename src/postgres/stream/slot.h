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

/// A temporary slot that is never read, on a connection of its own.
///
/// The reader streams from a temporary copy. Either slot can be rebuilt from the other, so the
/// stream survives the loss of a connection; and both die with the process, so none is left behind.
class Anchor {
 public:
  struct Start {
    Lsn lsn;
    /// Valid until the anchor is next used.
    std::string snapshot;
  };

  Anchor(Client client, std::string name);

  const std::string& name() const { return name_; }
  std::string copy_name() const { return name_ + "_stream"; }

  /// Waits for the transactions that are writing.
  Start CreateSlot();

  /// Follows the copy, so that the server can free its log, and rebuilds the slot if it was lost.
  void KeepAlive();

 private:
  void Advance();

  Client client_;
  std::string name_;
  std::unique_ptr<Connection> connection_;
  Periodic advance_{std::chrono::seconds(1)};
};

}  // namespace tailrace::postgres
