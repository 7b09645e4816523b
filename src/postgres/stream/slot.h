#pragma once

#include <memory>
#include <string>

#include "postgres/database_read.h"

namespace tailrace::postgres {

/// The end of the server's log, and its time.
Origin ServerNow(Connection& connection);

struct SlotStart {
  Lsn lsn = 0;
  /// Valid until the connection is next used.
  std::string snapshot;
};

/// Takes a replication connection. Waits for the transactions that are writing.
SlotStart CreateSlot(const Client& client, Connection& connection, const std::string& slot,
                     bool is_temporary);

/// Ends whoever is using it. Does nothing if this database has no such slot.
void DropSlot(Connection& connection, const std::string& slot);

/// Ends the process that is using the slot, if the role may and the SQL `condition` holds of its
/// `active_pid`. The server can take a minute to notice that a client has died.
void EndReaderOf(Connection& connection, const std::string& slot, std::string_view condition);

/// The position that a user's slot has confirmed, once no other client is reading it.
Lsn CheckUsersSlot(Connection& connection, const std::string& slot);

/// Throws if the slot has moved past `position`; the server would skip ahead in silence.
void CheckSlotReaches(Connection& connection, const std::string& slot, Lsn position);

/// Makes `copy` a temporary slot of this connection, at the position of `original`. A broken
/// connection that still holds a slot named `copy` is ended first.
void CopySlot(Connection& connection, const std::string& original, const std::string& copy);

/// Keeps the gauge of how much log the server retains for a slot.
class RetainedWal {
 public:
  RetainedWal(const DatabaseRead& read, std::string slot);

  /// Passes over a server that is away.
  void MeasureIfDue();

 private:
  Client client_;
  std::string slot_;
  Counter& bytes_;
  Periodic due_{std::chrono::seconds(5)};
};

/// A temporary slot that is not being read, on a connection of its own.
///
/// A stream has two temporary slots, the anchor and the one that it reads. Either can be rebuilt as
/// a copy of its twin, so the stream survives the loss of a connection; and both die with the
/// process, so none is left behind.
class HeldSlot {
 public:
  /// Connects, under the application name `job`.
  HeldSlot(Client client, std::string job, std::string name, std::string twin);

  SlotStart Create() { return CreateSlot(client_, *connection_, name_, /*is_temporary=*/true); }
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
