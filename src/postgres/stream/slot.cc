#include "postgres/stream/slot.h"

#include "core/log.h"
#include "core/problem.h"
#include "postgres/client/server_error.h"

namespace tailrace::postgres {
namespace {

struct SlotState {
  /// A `pgoutput` slot of this database.
  bool is_usable;
  bool is_invalidated;
  std::string reader_pid;
  Lsn confirmed;
  Lsn end_of_log;
};

std::optional<SlotState> LookUpSlot(Connection& connection, const std::string& slot) {
  const Rows found = connection.QueryCatalog(fmt::format(
      R"(SELECT plugin = 'pgoutput' AND database = current_database(), wal_status = 'lost',
                active_pid, coalesce(confirmed_flush_lsn, '0/0'),
                CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                     ELSE pg_current_wal_insert_lsn() END
         FROM pg_catalog.pg_replication_slots WHERE slot_name = {})",
      QuoteLiteral(slot)));
  if (found.empty()) return std::nullopt;
  Rows::Row row = found[0];
  return SlotState{row.Flag(), row.Flag(), row.Text(), ParseLsn(row.Text()), ParseLsn(row.Text())};
}

[[noreturn]] void FailSlotIsGone(const std::string& slot) {
  Fail(ErrorKind::kContinuity,
       "The replication slot '{}' was dropped or invalidated, or this is a promoted standby or a "
       "restored backup that lacks it, so changes are gone. Start again from a new snapshot.",
       slot);
}

}  // namespace

Origin ServerNow(Connection& connection) {
  const Rows now = connection.QueryCatalog(
      "SELECT pg_current_wal_insert_lsn(), (extract(epoch FROM clock_timestamp()) * 1e6)::int8");
  Rows::Row row = now[0];
  return {ParseLsn(row.Text()), row.Number<int64_t>()};
}

SlotStart CreateSlot(const Client& client, Connection& connection, const std::string& slot,
                     bool is_temporary) {
  const Rows created = client.QueryReportingWaits(
      connection,
      fmt::format("CREATE_REPLICATION_SLOT {} {} LOGICAL pgoutput EXPORT_SNAPSHOT",
                  QuoteIdentifier(slot), is_temporary ? "TEMPORARY" : ""),
      "The start of the change stream");
  return {ParseLsn(created.At(0, 1).bytes()), std::string(created.At(0, 2).bytes())};
}

void EndReaderOf(Connection& connection, const std::string& slot, std::string_view condition) {
  try {
    connection.QueryCatalog(
        fmt::format("SELECT pg_terminate_backend(active_pid, 1000) FROM pg_replication_slots "
                    "WHERE slot_name = {} AND ({})",
                    QuoteLiteral(slot), condition));
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::kPermissionDenied) throw;
  }
}

void DropSlot(Connection& connection, const std::string& slot) {
  const Deadline give_up = Clock::now() + connection.patience().timeout;
  while (true) {
    const auto state = LookUpSlot(connection, slot);
    if (!state || !state->is_usable) return;
    EndReaderOf(connection, slot, "true");
    try {
      connection.QueryCatalog(
          fmt::format("SELECT pg_drop_replication_slot({})", QuoteLiteral(slot)));
      return;
    } catch (const ServerError& error) {
      // One that was still being made goes with its maker.
      if (error.code() == sqlstate::kUndefinedObject) return;
      if (error.code() != sqlstate::kObjectInUse || Clock::now() > give_up) throw;
    }
    Sleep(std::chrono::milliseconds(100), connection.patience().stop);
  }
}

Lsn CheckUsersSlot(Connection& connection, const std::string& slot) {
  // The previous run's backend may still be on its way out.
  const Deadline give_up = Clock::now() + std::chrono::seconds(2);
  while (true) {
    const auto state = LookUpSlot(connection, slot);
    if (!state) {
      FailUntil(ErrorKind::kNotFound, fmt::format("There is no replication slot '{}'.", slot),
                fmt::format("SELECT pg_create_logical_replication_slot({}, 'pgoutput')",
                            QuoteLiteral(slot)));
    }
    if (!state->is_usable) {
      Fail(ErrorKind::kSetup,
           "The slot '{}' is not a logical slot of this database that uses pgoutput.", slot);
    }
    if (state->is_invalidated) FailSlotIsGone(slot);
    if (state->reader_pid.empty()) return state->confirmed;
    if (Clock::now() > give_up) {
      Fail(ErrorKind::kSetup,
           "The slot '{}' is in use by process {}. Give each reader a slot of its own.", slot,
           state->reader_pid);
    }
    Sleep(std::chrono::milliseconds(20), connection.patience().stop);
  }
}

void CheckSlotReaches(Connection& connection, const std::string& slot, Lsn position) {
  const auto state = LookUpSlot(connection, slot);
  if (!state || !state->is_usable || state->is_invalidated) FailSlotIsGone(slot);
  if (position > state->end_of_log) {
    Fail(ErrorKind::kContinuity,
         "This stream has read the slot '{}' up to {}, and the server's log ends at {}, as after "
         "restoring a backup. Start again from a new snapshot.",
         slot, FormatLsn(position), FormatLsn(state->end_of_log));
  }
  if (state->confirmed > position) {
    Fail(
        ErrorKind::kContinuity,
        "The replication slot '{}' has moved to {}, past this stream's position {}, so changes are "
        "gone. Start again from a new snapshot.",
        slot, FormatLsn(state->confirmed), FormatLsn(position));
  }
}

void CopySlot(Connection& connection, const std::string& original, const std::string& copy) {
  const auto fail_lost = [] {
    Fail(ErrorKind::kContinuity,
         "The connections that held this stream's temporary slots were lost, and its position with "
         "them. Start again from a new snapshot. To survive a server restart, set "
         "execution.checkpointing.dir, or read from a slot of your own with extra_options "
         "'slot.name' and 'publication.name'.");
  };
  const auto source = LookUpSlot(connection, original);
  if (!source) fail_lost();
  if (source.value().is_invalidated) FailSlotIsGone(original);
  connection.QueryCatalog(fmt::format(
      "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = {}",
      QuoteLiteral(copy)));
  const Patience& patience = connection.patience();
  for (const Deadline give_up = Clock::now() + patience.timeout; LookUpSlot(connection, copy);) {
    if (Clock::now() > give_up) patience.GiveUp();
    Sleep(std::chrono::milliseconds(2), patience.stop);
  }
  try {
    connection.QueryCatalog(fmt::format("SELECT pg_copy_logical_replication_slot({}, {}, true)",
                                        QuoteLiteral(original), QuoteLiteral(copy)));
  } catch (const ServerError& error) {
    if (error.code() == sqlstate::kUndefinedObject || !LookUpSlot(connection, original))
      fail_lost();
    throw;
  }
}

RetainedWal::RetainedWal(const DatabaseRead& read, std::string slot)
    : client_(read.StreamClient().options(), {read.any().context.stop, std::chrono::seconds(1)}),
      slot_(std::move(slot)),
      bytes_((*read.any().context.metrics)["source.retained_wal_bytes"]) {
  due_.Postpone(std::chrono::seconds(1));
}

void RetainedWal::MeasureIfDue() {
  if (!due_.Due()) return;
  try {
    const Rows retained = client_.Acquire()->QueryCatalog(
        fmt::format("SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots "
                    "WHERE slot_name = {} AND restart_lsn IS NOT NULL",
                    QuoteLiteral(slot_)));
    if (!retained.empty()) bytes_ = retained[0].Number<int64_t>();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
  }
}

HeldSlot::HeldSlot(Client client, std::string job, std::string name, std::string twin)
    : client_(std::move(client)),
      job_(std::move(job)),
      name_(std::move(name)),
      twin_(std::move(twin)),
      connection_(client_.ConnectForReplication(job_)) {}

void HeldSlot::KeepAlive() {
  try {
    if (connection_->IsAlive() && !advance_.Due()) return;
    Advance();
    return;
  } catch (const Error& error) {
    // Any error in a session drops its temporary slots.
    if (error.kind() == ErrorKind::kCancelled) throw;
    LogWarning(fmt::format("{} Rebuilding the slot {}.", error.what(), name_));
  }
  connection_.reset();
  client_.NewBackoff().Run([&] {
    connection_ = client_.ConnectForReplication(job_);
    CopyTwin();
  });
}

void HeldSlot::Advance() {
  // The server logs each advance, so a small one can wait.
  const int tolerated_lag = catch_up_.Due() ? 0 : 1 << 20;
  const auto began = Clock::now();
  connection_->QueryCatalog(fmt::format(
      R"(SELECT pg_replication_slot_advance(own.slot_name, twin.confirmed_flush_lsn)
         FROM pg_replication_slots own, pg_replication_slots twin
         WHERE own.slot_name = '{}' AND twin.slot_name = '{}'
           AND twin.confirmed_flush_lsn - own.confirmed_flush_lsn > {})",
      name_, twin_, tolerated_lag));
  // Advancing reads the log again. Keep that to a small share of the server's time, and still
  // speak well within the session's idle time-out.
  advance_.Postpone(std::clamp<Duration>(50 * (Clock::now() - began), std::chrono::seconds(1),
                                         std::chrono::seconds(20)));
}

}  // namespace tailrace::postgres
