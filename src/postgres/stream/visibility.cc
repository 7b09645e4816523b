#include "postgres/stream/visibility.h"

namespace tailrace::postgres {

Visibility Visibility::Await(Connection& connection, std::span<const uint32_t> transactions) {
  const Patience& patience = connection.patience();
  const Deadline give_up = Clock::now() + patience.timeout;
  while (true) {
    // A stream has only the low 32 bits of a transaction's number.
    const Rows numbers = connection.QueryCatalog(
        "SELECT pg_snapshot_xmax(s), unnest(NULL::xid8 || ARRAY(SELECT pg_snapshot_xip(s))) "
        "FROM pg_current_snapshot() s");
    Visibility visibility;
    for (Rows::Row row : numbers) {
      visibility.first_unseen_ = static_cast<uint32_t>(row.Number<uint64_t>());
      const auto running = ParseNumber<uint64_t>(row.Text());
      if (running) visibility.running_.push_back(static_cast<uint32_t>(*running));
    }
    if (std::ranges::all_of(transactions, [&](uint32_t one) { return visibility.Sees(one); })) {
      return visibility;
    }
    if (Clock::now() > give_up) patience.GiveUp();
    Sleep(std::chrono::milliseconds(1), patience.stop);
  }
}

bool Visibility::Sees(uint32_t transaction) const {
  return static_cast<int32_t>(transaction - first_unseen_) < 0 && !Contains(running_, transaction);
}

}  // namespace tailrace::postgres
