#include "maxcompute/read/selection.h"

#include <algorithm>

#include "core/fail.h"
#include "core/log.h"
#include "maxcompute/read/columns.h"
#include "maxcompute/read/predicate.h"

namespace tailrace::maxcompute {

Table DescribeForRead(Client& client, const Read& read) {
  const Table whole = DescribeTable(client);
  Table table = Narrow(whole, read.request.columns);
  if (!read.options.uses_storage_api || !table.columns.empty()) return table;
  // To the Storage API, no columns means all of them. So it is asked for a narrow one.
  table.columns = {std::ranges::min(whole.columns, {}, [](const Column& column) {
    return std::pair(column.type.kind == StoredType::Kind::kJson, column.type.kind);
  })};
  return table;
}

std::vector<Partition> SelectPartitions(Client& client, const Read& read, const Table& table) {
  const PartitionSpec spec = read.options.partition.Bind(table);
  if (table.partition_columns.empty()) return {table.whole};
  const auto is_empty = [&](const Partition& listed) {
    const auto found = FindPartition(client, table, listed.values);
    return !found || found->is_empty();
  };
  auto partitions = spec.Select(ListPartitions(client, table, spec.Prefix()), is_empty);
  if (partitions.empty() && !spec.empty()) {
    std::string message =
        fmt::format("{} has no partition that matches '{}'.", table.label, spec.text);
    if (const auto all = ListPartitions(client, table, {}); !all.empty())
      message += fmt::format(" Its last is '{}'.", table.Spell(all.back().values));
    if (spec.is_literal() || spec.pick != PartitionSpec::Pick::kAll) {
      throw Error(ErrorKind::kNotFound, message);
    }
    LogWarning(message);
  }
  Assembler(table, read).Prune(partitions);
  if (std::ssize(partitions) > read.options.max_partitions) {
    Fail(
        ErrorKind::kInvalidArgument,
        "The number of matched partitions exceeds the limit: {} has {}, and max_partition_count is "
        "{}. Narrow partition, filter on a partition column, or raise max_partition_count.",
        table.label, partitions.size(), read.options.max_partitions);
  }
  return partitions;
}

std::vector<Partition> PartitionsSinceStart(Client& client, const Read& read, const Table& table) {
  const PartitionSpec start = read.options.start.Bind(table);
  if (!start.is_literal()) {
    Fail(ErrorKind::kInvalidArgument,
         "start_partition cannot leave out a level before one that it names. {} has '{}' first.",
         table.label, start.levels[start.Prefix().size()].name);
  }
  for (size_t i = 0; i < start.levels.size(); ++i) {
    const std::string value = start.levels[i].value.value_or("");
    if (!start.levels[i].is_integer || ParseNumber<int64_t>(value)) continue;
    Fail(ErrorKind::kInvalidArgument, "start_partition cannot give '{}', a {}, the value '{}'.",
         start.levels[i].name, table.partition_columns[i].type.text, value);
  }
  std::vector<Partition> partitions = ListPartitions(client, table, {});
  std::erase_if(partitions, [&](const Partition& one) { return !start.StartsBy(one.values); });
  Assembler(table, read).Prune(partitions);
  return partitions;
}

ReadPreview Preview(const Read& read) {
  Client client = read.NewClient();
  const Table table = DescribeForRead(client, read);
  const auto select = read.options.is_incremental() ? PartitionsSinceStart : SelectPartitions;
  ReadPreview preview;
  Names specs;
  for (const Partition& partition : select(client, read, table)) {
    specs.push_back(table.Spell(partition.values));
    const auto found = FindPartition(client, table, partition.values);
    if (found) preview.estimated_rows += std::max<int64_t>(found->rows, 0);
  }
  preview.query = fmt::format(
      "{} of ({}) from {}", read.options.uses_storage_api ? "Storage API read" : "Tunnel download",
      Join(NamesOf(table.columns)), table.label);
  if (!table.partition_columns.empty()) preview.query += ", partitions [" + Join(specs, "; ") + "]";
  const std::string predicate = FilterPredicate(read.request, table);
  if (read.options.uses_storage_api && !predicate.empty()) preview.query += " where " + predicate;
  return preview;
}

}  // namespace tailrace::maxcompute
