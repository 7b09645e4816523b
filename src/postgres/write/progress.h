#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>

#include "postgres/client/client.h"
#include "postgres/write/target.h"

namespace tailrace::postgres {

/// True if the table cannot safely take changes again that it has taken before.
bool NeedsProgress(const Target& target, const Client& client, const JobConfig& config);

/// How many of a job's changes a table has taken, kept on the server and moved in the transactions
/// that write them. Changes must be applied in order. One thread may skip while another records.
class Progress {
 public:
  /// Takes over from earlier runs, once their last transaction has ended. The next change follows
  /// `changes_before` others. The first two arguments must outlive this.
  Progress(const Target& target, const Client& client, const Claim& claim, int64_t changes_before);

  /// Fits those of the next changes that the table lacks.
  ChangeBatch FitMissing(const ChangeBatch& changes,
                         const std::function<ChangeBatch(const ChangeBatch&)>& fit);

  /// As the first step of a transaction, notes that the first `rows` rows which `FitMissing` gave
  /// are applied. False if that was noted before, by a commit whose answer was lost.
  bool Record(Connection& connection, int64_t rows);

  /// Once all is applied: makes it safe for a next run to start from here.
  void Prepare();

 private:
  /// A transaction can end within a batch, where only the fitted rows can be counted.
  struct Position {
    int64_t changes = 0;
    int64_t rows_beyond = 0;
  };

  /// The position that is reached once so many rows are applied.
  struct Mark {
    int64_t rows;
    Position position;
  };

  void CreateTable(Connection& connection) const;
  Position TakeOver(Connection& connection, int64_t changes_before);
  bool Store(Connection& connection, Position position) const;

  const Target& target_;
  const Client& client_;
  std::string table_;
  std::string claim_;
  /// Rises with each run, which shuts out those before.
  int64_t run_ = 0;
  int64_t changes_seen_;
  int64_t rows_given_ = 0;
  /// Where the table stands, until the changes have passed that.
  Position found_;

  std::mutex mutex_;
  std::deque<Mark> marks_;
};

void ForgetProgress(Connection& connection, const std::string& table, const std::string& claim);

}  // namespace tailrace::postgres
