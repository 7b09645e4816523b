// PostgreSQL's logical replication, from its messages to change batches.

#include <set>

#include "core/overloaded.h"
#include "postgres/stream/change_decoder.h"
#include "sql_columns.h"

namespace tailrace::fuzz {
namespace {

using postgres::Cell;
using postgres::Format;
namespace pgoutput = postgres::pgoutput;

/// A decoder of upserts would ask the server for the values that were left out.
bool NeedsServer(const pgoutput::Change& change, const postgres::TableRead& read) {
  return !read.UpsertKey().empty() &&
         std::ranges::count(change.new_row, Cell::kAbsent, &Cell::size) > 0;
}

void Run(Input& input) {
  const auto columns = ColumnsOf(input.Piece());
  postgres::TableRead read;
  const postgres::FollowedTable followed{Follow(columns, input, read)};
  postgres::ChangeDecoder decoder(
      read, followed, NeedsTextStream(read, followed.table) ? Format::kText : columns[0].format);
  const auto finish = [&] { std::ranges::for_each(decoder.Finish(), RequireValidButForUtf8); };

  pgoutput::Parser parser;
  pgoutput::Begin transaction;
  std::set<postgres::Oid> members;
  while (input.has_more()) {
    std::visit(Overloaded{
                   [&](const pgoutput::Begin& begin) { transaction = begin; },
                   [&](const pgoutput::Commit&) { finish(); },
                   [&](const pgoutput::Relation& relation) {
                     if (decoder.Define(relation)) members.insert(relation.oid);
                   },
                   [&](const pgoutput::Change& change) {
                     if (members.contains(change.relation) && !NeedsServer(change, read)) {
                       decoder.Apply(change, transaction);
                     }
                   },
                   [](const auto&) {},
               },
               parser.Parse(input.Piece()));
  }
  finish();
}

Names Seeds() {
  using std::string_literals::operator""s;
  const auto zeros = [](size_t count) { return std::string(count, '\0'); };
  const auto message = [&](const std::string& body) { return 'w' + zeros(24) + body; };
  // The table and its columns' types have the OID 0.
  const std::string relation =
      'R' + zeros(4) + "s\0t\0f\0\2"s + "\1a\0"s + zeros(8) + "\1b\0"s + zeros(8);
  Names seeds;
  for (const auto& [column, format, bytes] : SentValues()) {
    std::string cell = format == Format::kText ? "t" : "b";
    AppendSized(cell, bytes);
    const std::string row = "\0\2"s + cell + 'n';
    const Names messages{
        message('B' + zeros(20)),
        message(relation),
        message('I' + zeros(4) + 'N' + row),
        message('U' + zeros(4) + 'O' + row + "N\0\2uu"s),
        message('D' + zeros(4) + 'O' + row),
        message('C' + zeros(25)),
        message("T\0\0\0\1"s + zeros(5)),
        'k' + zeros(17),
    };
    const size_t mode = seeds.size() % 3;
    seeds.push_back(Input::Of({}, {column + column, Input::Of({mode, mode}, messages)}));
  }
  return seeds;
}

const Target kTarget("pgoutput", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
