#include "postgres/stream/table_watch.h"

#include <map>

#include "postgres/catalog.h"
#include "postgres/partitions.h"
#include "postgres/stream/preflight.h"
#include "postgres/stream/publication.h"

namespace tailrace::postgres {
namespace {

constexpr std::string_view kStartAgain = "Start the job again from a new snapshot.";

/// True if every row that the partition has had was written while it was one.
bool JoinedEmpty(Connection& connection, const Member& partition) {
  return WasBornAPartition(connection, partition.oid) ||
         connection.QueryCatalog(fmt::format("SELECT pg_relation_size({}) = 0", partition.oid))[0]
             .Flag();
}

std::map<Oid, const Member*> MembersByOid(const Table& table) {
  std::map<Oid, const Member*> members;
  for (const Member& member : table.members) members[member.oid] = &member;
  return members;
}

bool WasRewritten(const Table& before, const Table& now) {
  const auto earlier = MembersByOid(before);
  return std::ranges::any_of(now.members, [&](const Member& member) {
    return earlier.contains(member.oid) && earlier.at(member.oid)->file != member.file;
  });
}

}  // namespace

TableWatch::TableWatch(const TableRead& read, std::string publication, FollowedTable& followed,
                       Duration delay)
    : client_(read.options.StreamClient(read.context.stop)),
      publication_(std::move(publication)),
      publication_version_(followed.publication_version),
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
  const Lease lease = client_.Acquire();
  Connection& connection = *lease;
  Visibility visibility = Visibility::Await(connection, transactions);
  Table now = DescribeAgain(connection);
  if (table_.has_fixed_partitions) KeepPartitionsOf(table_, now);
  CheckColumns(now);
  CheckMembers(connection, now);
  CheckTableIsLoggedAndVisible(now);
  if (PublicationVersion(connection, publication_, now) != publication_version_) {
    DescribeAgain(connection);  // Dropping the table just now would have done that too.
    Fail(ErrorKind::kContinuity,
         "The publication {} was altered or dropped, so changes of {} may be missing. {}",
         publication_, now.label(), kStartAgain);
  }
  table_ = std::move(now);
  seen_ = std::move(visibility);
}

Table TableWatch::DescribeAgain(Connection& connection) const {
  const Member& root = table_.root();
  try {
    Table now = DescribeTable(connection, {root.name}, client_.options().metadata_ttl);
    if (now.root().oid == root.oid) return now;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  Fail(ErrorKind::kSchema, "The table {} was dropped, renamed or replaced. {}", table_.label(),
       kStartAgain);
}

void TableWatch::CheckColumns(const Table& now) const {
  const bool rewritten = WasRewritten(table_, now);
  for (const std::string& name : columns_) {
    const auto require = [&](bool condition, std::string_view event) {
      if (condition) return;
      Fail(ErrorKind::kSchema, "The column '{}' of {} {}. {}", name, now.label(), event,
           kStartAgain);
    };
    const Column& before = *table_.FindColumn(name);
    const Column* const after = now.FindColumn(name);
    require(after != nullptr && after->number == before.number, "was dropped or renamed");
    require(after->type_oid == before.type_oid, "changed its type to " + after->type.name);
    // VACUUM FULL rewrites a table too, but leaves its columns' catalogue rows alone.
    require(!rewritten || after->version == before.version, "was altered and its values rewritten");
    require(std::ranges::includes(after->enum_labels, before.enum_labels),
            "had an enum label renamed");
  }
}

void TableWatch::CheckMembers(Connection& connection, const Table& now) const {
  auto newcomers = MembersByOid(now);
  for (const Member& before : table_.members) {
    const auto after = newcomers.extract(before.oid);
    if (!after || after.mapped()->link != before.link) {
      Fail(ErrorKind::kContinuity,
           "The partition {} of {} was detached or dropped, which removes rows with no change to "
           "say "
           "so. {}",
           before.name, now.label(), kStartAgain);
    }
  }
  if (newcomers.empty()) return;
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
}

}  // namespace tailrace::postgres
