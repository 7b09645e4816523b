#include "postgres/stream/change_router.h"

#include <algorithm>

namespace tailrace::postgres {

ChangeRouter::ChangeRouter(const DatabaseRead& read, const std::vector<FollowedTable>& tables) {
  for (size_t i = 0; i < tables.size(); ++i) {
    if (NeedsTextStream(read.tables[i], tables[i].table)) format_ = Format::kText;
  }
  for (size_t i = 0; i < tables.size(); ++i) {
    decoders_.emplace_back(read.tables[i], tables[i], format_);
  }
}

bool ChangeRouter::Define(const pgoutput::Relation& relation) {
  std::vector<ChangeDecoder*>& route = routes_[relation.oid];
  route.clear();
  for (ChangeDecoder& decoder : decoders_) {
    if (decoder.Define(relation)) route.push_back(&decoder);
  }
  return !route.empty();
}

bool ChangeRouter::Apply(const pgoutput::Change& change, size_t size,
                         const pgoutput::Begin& transaction) {
  const std::vector<ChangeDecoder*>& route = routes_[change.relation];
  for (ChangeDecoder* const decoder : route) {
    decoder->CountBytes(size);
    decoder->Apply(change, transaction);
    is_full_ |= decoder->is_full();
  }
  return !route.empty();
}

void ChangeRouter::Flush() {
  for (ChangeDecoder& decoder : decoders_) decoder.Flush();
}

bool ChangeRouter::is_empty() const {
  return std::ranges::all_of(decoders_, &ChangeDecoder::is_empty);
}

Polled ChangeRouter::Finish() {
  Flush();  // All first, so that no table's rows are lost to another's failure.
  is_full_ = false;
  Polled polled;
  for (int table = 0; table < std::ssize(decoders_); ++table) {
    std::ranges::move(decoders_[table].Finish(), std::back_inserter(polled.batches));
    polled.tables.resize(polled.batches.size(), table);
  }
  return polled;
}

}  // namespace tailrace::postgres
