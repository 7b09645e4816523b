#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "connector/source.h"

namespace tailrace {

/// Shares an enumerator's splits among readers: each goes to the one that has the fewest.
class SplitAssigner {
 public:
  struct Idle {};
  struct Finish {};
  using Order = std::variant<Split, Idle, Finish>;

  explicit SplitAssigner(int readers) : readers_(readers) {}

  /// Hands out what it can. False once every reader has been told to finish.
  bool Assign(SplitEnumerator& enumerator, const std::function<void(int reader, Order)>& send);
  /// Tells the enumerator too.
  void OnFinished(SplitEnumerator& enumerator, int reader, const Split& split);

  /// Those that have not been told to finish.
  std::vector<int> ActiveReaders() const;

 private:
  struct Load {
    int splits = 0;
    /// True while it reads a split that does not share its reader.
    bool occupied = false;
    bool told_idle = false;
    bool finished = false;
  };

  std::vector<Load> readers_;
};

}  // namespace tailrace
