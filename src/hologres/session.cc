#include "hologres/session.h"

#include "connector/removal.h"
#include "core/hash.h"
#include "hologres/query.h"
#include "postgres/client/server_error.h"

namespace tailrace::hologres {
namespace {

Part DescribeSurviving(Connection& connection, const Read& read, const ShardSplit& split) {
  try {
    if (split.part.table_id != 0) CatchUpWithDdl(connection, split.part.Quoted());
    Part part = DescribePart(connection, read, split.part);
    if (split.part.table_id == 0 || part.properties.table_id != 0) return part;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  if (split.is_of_partition() && read.options.stream) {
    OnDroppedPartition(split.part.Quoted(), read);
    throw RowsRemoved(0);
  }
  Fail(split.is_of_partition() ? ErrorKind::kContinuity : ErrorKind::kSchema,
       "{} was dropped or renamed while it was being read. Start the job again from a new "
       "snapshot.",
       split.part.Quoted());
}

}  // namespace

bool CheckIdentity(const PartIdentity& identity, const Properties& now, const Read& read) {
  const auto require = [&](bool condition, std::string_view event, std::string_view opt_in = "") {
    if (condition) return;
    Fail(ErrorKind::kContinuity,
         "{} {} while it was being read. Start the job again from a new snapshot{}.",
         identity.Quoted(), event, opt_in);
  };
  const bool is_same = now.table_id == identity.table_id;
  const bool may_go_on = read.options.stream && now.table_id != 0;
  require(now.shards == identity.shards || now.table_id == 0, "changed its shard count");
  require(is_same || (may_go_on && Ignores(read.context, Removal::kTruncate)),
          "was truncated (TRUNCATE), rebuilt or dropped",
          may_go_on ? fmt::format(", or {} to go on without retracting its old rows",
                                  HowToIgnore(Removal::kTruncate))
                    : "");
  require(now.has_binlog || !read.options.stream, "had its binlog turned off");
  return is_same;
}

void OnDroppedPartition(const std::string& name, const Read& read) {
  if (Ignores(read.context, Removal::kDroppedPartition)) return;
  Fail(ErrorKind::kContinuity,
       "The partition {} was detached or dropped, which removes rows with no change to say so. "
       "Start the job again from a new snapshot, or {} to go on without retracting them.",
       name, HowToIgnore(Removal::kDroppedPartition));
}

Session::Session(Read read)
    : read_(std::move(read)),
      client_(read_.options.stream ? read_.options.StreamClient(read_.context.stop)
                                   : read_.options.ScanClient(read_.context.stop)),
      router_(client_, engine(), read_.hologres.direct_connections) {}

std::shared_ptr<const BoundPart> Session::Describe(const ShardSplit& split) {
  const std::string name = split.part.Quoted();
  const postgres::Lease connection = client_.Acquire();
  auto& known = parts_[name];
  if (!known || ReadProperties(*connection, {{split.part.schema, split.part.table}})[name] !=
                    known->properties) {
    const Part part = DescribeSurviving(*connection, read_, split);
    const Columns columns(read_, part.table);
    if (StableHash(columns.Signature()) != split.columns ||
        (known && columns.Numbers(part.table) != known->columns.Numbers(known->table))) {
      Fail(ErrorKind::kSchema,
           "Among ({}), a column of {} was replaced or retyped. Start the job again from a new "
           "snapshot.",
           columns.Signature(), name);
    }
    known = std::make_shared<BoundPart>(BoundPart{part, columns});
  }
  if (!CheckIdentity(split.part, known->properties, read_))
    throw RowsRemoved(known->properties.table_id);
  return known;
}

void Session::Rethrow(const Error& error, const ShardSplit& split) {
  // The server's own error says little when the cause is a TRUNCATE or a DROP.
  if (dynamic_cast<const postgres::ServerError*>(&error) != nullptr) Describe(split);
  std::rethrow_exception(std::current_exception());
}

postgres::Lease Session::ConnectForScan() {
  postgres::Lease connection = router_.AcquireRegular(
      read_.options.ScanClient(read_.context.stop).patience(), read_.hologres.serverless);
  connection->Query("set statement_timeout = 0; " + TextSettings());
  return connection;
}

postgres::Lease Session::ConnectForBinlog(const Columns& columns) {
  return router_.ConnectForReplication(read_.hologres.fixed_connections.value_or(
      engine() >= since::kFixedBinlog &&
      std::ranges::none_of(columns.stored, IsBitmap, &WireColumn::source)));
}

int64_t Session::ServerNow() {
  if (!clock_reading_) clock_reading_ = {client_.WithConnection(ServerTime), Clock::now()};
  return clock_reading_->first +
         ((Clock::now() - clock_reading_->second) / std::chrono::microseconds(1));
}

}  // namespace tailrace::hologres
