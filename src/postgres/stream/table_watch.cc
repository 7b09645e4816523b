#include "postgres/stream/table_watch.h"

#include <map>

#include "postgres/partitions.h"
#include "postgres/stream/preflight.h"
#include "postgres/stream/publication.h"
#include "postgres/stream/slot.h"
#include "postgres/table_changes.h"

namespace tailrace::postgres {
namespace {

/// True if every row that the partition has had was written while it was one.
bool JoinedEmpty(Connection& connection, const Member& partition) {
  return WasBornAPartition(connection, partition.oid) ||
         connection.QueryCatalog(fmt::format("SELECT pg_relation_size({}) = 0", partition.oid))[0]
             .Flag();
}

std::string Departure(const Member& partition, const Table& table) {
  return fmt::format(
      "The partition {} of {} was detached or dropped, which removes rows with no change to say "
      "so.",
      partition.name, table.label());
}

}  // namespace

TableWatch::TableWatch(const TableRead& read, std::string publication, FollowedTable& followed,
                       Duration delay)
    : context_(read.context),
      client_(read.options.StreamClient(read.context.stop)),
      publication_(std::move(publication)),
      followed_(followed),
      table_(followed.table),
      columns_(PhysicalNames(read.Bind(table_))) {
  due_.Postpone(delay);
}

void TableWatch::CheckIfDue() {
  if (due_.Due()) Check({});
}

void TableWatch::CheckAfter(uint32_t transaction) {
  if (!seen_ || !seen_->Sees(transaction)) Check({&transaction, 1});
}

void TableWatch::Check(std::span<const uint32_t> transactions) {
  while (!TryCheck(transactions)) {
  }
}

bool TableWatch::TryCheck(std::span<const uint32_t> transactions) {
  const Lease lease = client_.Acquire();
  Connection& connection = *lease;
  Visibility visibility = Visibility::Await(connection, transactions);
  const Duration cache_ttl = client_.options().metadata_ttl;
  Table now = DescribeAgain(connection, table_, cache_ttl);
  CheckSameColumns(table_, now, columns_);
  const std::vector<Member> departed = CheckMembers(connection, now);
  CheckTableIsLoggedAndVisible(now);
  Names version = followed_.publication_version;
  for (const Member& member : departed) {
    if (now.FindMember(member.oid) == nullptr) ForgetMember(version, member.oid);
  }
  if (PublicationVersion(connection, publication_, now) != version) {
    // Dropping the table or a partition just now would have done that too.
    if (DescribeAgain(connection, table_, cache_ttl).members.size() < now.members.size())
      return false;
    Fail(ErrorKind::kContinuity,
         "The publication {} was altered or dropped, so changes of {} may be missing. {}",
         publication_, now.label(), kStartAgain);
  }
  const Lsn position = departed.empty() ? 0 : ServerNow(connection).lsn;
  for (const Member& member : departed) {
    ReportIgnored(context_, Removal::kDroppedPartition, Departure(member, now));
    followed_.former_partitions.push_back({member, position});
  }
  followed_.publication_version = std::move(version);
  table_ = std::move(now);
  seen_ = std::move(visibility);
  return true;
}

std::vector<Member> TableWatch::CheckMembers(Connection& connection, const Table& now) const {
  std::map<Oid, const Member*> newcomers;
  for (const Member& member : now.members) newcomers[member.oid] = &member;
  std::vector<Member> departed;
  for (const Member& before : table_.members) {
    const auto after = newcomers.find(before.oid);
    if (after != newcomers.end() && after->second->link == before.link) {
      newcomers.erase(after);
    } else {
      CheckIgnores(context_, Removal::kDroppedPartition, Departure(before, now));
      departed.push_back(before);
    }
  }
  if (newcomers.empty()) return departed;
  if (const auto missing = FindUnpublished(connection, publication_, now)) {
    Fail(ErrorKind::kContinuity,
         "{} has gained the partition or child {}, which the publication does not cover. New "
         "partitions are published only if the parent has a primary key. {}",
         now.label(), *missing, kStartAgain);
  }
  for (const auto& [oid, member] : newcomers) {
    if (!JoinedEmpty(connection, *member)) {
      Fail(ErrorKind::kContinuity,
           "The partition {} was attached to {} with rows that no change reports. {}", member->name,
           now.label(), kStartAgain);
    }
  }
  return departed;
}

std::vector<TableWatch> WatchTables(const DatabaseRead& read, StreamSplit& split) {
  read.CheckTableCount(split.tables.size());
  const int64_t count = std::ssize(read.tables);
  std::vector<TableWatch> watches;
  for (int64_t i = 0; i < count; ++i) {
    // In turns, as the stream stands still during a check.
    watches.emplace_back(read.tables[i], split.publication, split.tables[i],
                         TableWatch::kInterval * (i + 1) / count);
  }
  return watches;
}

void CheckIgnores(const JobContext& context, Removal removal, std::string_view event) {
  if (Ignores(context, removal)) return;
  Fail(ErrorKind::kContinuity,
       "{} To go on with those rows left in the result, {}. Otherwise start the job again from a "
       "new snapshot{}.",
       event, HowToIgnore(removal),
       removal == Removal::kTruncate ? " (binlog_startup_mode='INITIAL'), and use DELETE to empty "
                                       "a table that is being followed"
                                     : "");
}

void ReportIgnored(const JobContext& context, Removal removal, std::string_view event) {
  NoteIgnored(context, removal, event, "The rows that were read stay in the result.");
}

}  // namespace tailrace::postgres
