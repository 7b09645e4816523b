#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <vector>

#include "postgres/database_read.h"
#include "postgres/split.h"
#include "postgres/stream/change_decoder.h"

namespace tailrace::postgres {

/// Gives each change of a stream to the decoder of every table that it belongs to. There can be
/// several, as when a table is read twice, or beside one of its partitions.
class ChangeRouter {
 public:
  /// `tables` may be brought up to date between calls.
  ChangeRouter(const DatabaseRead& read, const std::vector<FollowedTable>& tables);

  /// The one format in which the server must send all values.
  Format format() const { return format_; }

  /// False if it is a member of no table.
  bool Define(const pgoutput::Relation& relation);
  /// False if no table wants it. The change's `size` bytes must stay valid until `Flush`.
  bool Apply(const pgoutput::Change& change, size_t size, const pgoutput::Begin& transaction);

  void Flush();
  /// True once any table has a full batch.
  bool is_full() const { return is_full_; }
  bool is_empty() const;
  Polled Finish();

 private:
  Format format_ = Format::kBinary;
  std::deque<ChangeDecoder> decoders_;
  absl::flat_hash_map<Oid, std::vector<ChangeDecoder*>> routes_;
  bool is_full_ = false;
};

}  // namespace tailrace::postgres
