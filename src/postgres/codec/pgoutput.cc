#include "postgres/codec/pgoutput.h"

#include <chrono>

#include "postgres/codec/temporal.h"

namespace tailrace::postgres::pgoutput {
namespace {

int64_t ReadTime(ByteReader& reader) {
  return static_cast<int64_t>(reader.Read<uint64_t>() + kEpochMicros);
}

/// A NULL outside the identity of a partial row stands for a value that was not sent.
void ReadRow(ByteReader& reader, int32_t null_means, std::vector<Cell>& row) {
  row.resize(reader.Read<uint16_t>());
  for (Cell& cell : row) {
    switch (reader.Read<char>()) {
      case 'b':
      case 't':
        cell = Cell::Of(reader.Take(reader.Read<uint32_t>()));
        break;
      case 'n':
        cell = {nullptr, null_means};
        break;
      case 'u':
        cell = {nullptr, Cell::kAbsent};
        break;
      default:
        FailMalformed("an unknown kind of value");
    }
  }
}

Relation ReadRelation(ByteReader& reader) {
  Relation relation{
      reader.Read<Oid>(), std::string(reader.ReadString()), std::string(reader.ReadString()), {}};
  reader.Read<char>();  // The kind of identity, which the columns' flags tell too.
  for (auto left = reader.Read<uint16_t>(); left > 0; --left) {
    const bool in_identity = (reader.Read<uint8_t>() & 1) != 0;
    relation.columns.push_back({std::string(reader.ReadString()), reader.Read<Oid>(), in_identity});
    reader.Read<int32_t>();  // The type modifier.
  }
  return relation;
}

Truncate ReadTruncate(ByteReader& reader) {
  Truncate truncate;
  auto left = reader.Read<uint32_t>();
  reader.Read<uint8_t>();  // CASCADE and RESTART IDENTITY.
  for (; left > 0; --left) truncate.relations.push_back(reader.Read<Oid>());
  return truncate;
}

}  // namespace

Message Parser::Parse(std::string_view payload) {
  ByteReader reader(payload);
  const char envelope = reader.Read<char>();
  const auto position = reader.Read<Lsn>();
  if (envelope == 'k') {
    send_time_ = ReadTime(reader);
    return KeepAlive{position, reader.Read<uint8_t>() != 0};
  }
  if (envelope != 'w') FailMalformed("an unknown replication message");
  reader.Read<Lsn>();
  send_time_ = ReadTime(reader);

  switch (const char type = reader.Read<char>()) {
    case 'B':
      return Begin{reader.Read<Lsn>(), ReadTime(reader), reader.Read<uint32_t>()};
    case 'C':
      reader.Take(1 + sizeof(Lsn));  // Flags, and the position that Begin gave.
      return Commit{reader.Read<Lsn>()};
    case 'I':
    case 'U':
    case 'D':
      return ParseChange(static_cast<Change::Kind>(type), reader);
    case 'R':
      return ReadRelation(reader);
    case 'T':
      return ReadTruncate(reader);
    case 'M':
    case 'O':
    case 'Y':
      return Other{};
    default:
      FailMalformed("an unknown pgoutput message");
  }
}

Change Parser::ParseChange(Change::Kind kind, ByteReader& reader) {
  Change change{kind, reader.Read<Oid>()};
  char part = reader.Read<char>();
  if (kind != Change::Kind::kInsert && (part == 'K' || part == 'O')) {
    change.old_row_is_whole = part == 'O';
    ReadRow(reader, change.old_row_is_whole ? Cell::kNull : Cell::kAbsent, old_row_);
    change.old_row = old_row_;
    if (kind == Change::Kind::kDelete) return change;
    part = reader.Read<char>();
  }
  if (part != 'N' || kind == Change::Kind::kDelete) FailMalformed("a change without its row");
  ReadRow(reader, Cell::kNull, new_row_);
  change.new_row = new_row_;
  return change;
}

std::string StatusUpdate(Lsn received, Lsn confirmed, bool wants_reply) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::string message = "r";
  for (const Lsn position : {received, confirmed, confirmed}) AppendBigEndian(message, position);
  AppendBigEndian(message, (now / std::chrono::microseconds(1)) - kEpochMicros);
  message.push_back(wants_reply ? 1 : 0);
  return message;
}

}  // namespace tailrace::postgres::pgoutput
