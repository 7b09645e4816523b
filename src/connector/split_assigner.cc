#include "connector/split_assigner.h"

#include <algorithm>
#include <utility>

namespace tailrace {

bool SplitAssigner::Assign(SplitEnumerator& enumerator,
                           const std::function<void(int reader, Order)>& send) {
  const auto weight = [](const Load& one) {
    return std::pair(one.occupied || one.finished, one.splits);
  };
  while (true) {
    const auto reader = std::ranges::min_element(readers_, {}, weight);
    auto split = weight(*reader).first ? std::nullopt : enumerator.NextSplit();
    if (!split) break;
    ++reader->splits;
    reader->occupied = !enumerator.SharesReader(*split);
    reader->told_idle = false;
    send(static_cast<int>(reader - readers_.begin()), *std::move(split));
  }
  for (const int index : ActiveReaders()) {
    Load& reader = readers_[index];
    if (reader.splits > 0) continue;
    reader.finished = enumerator.exhausted();
    if (reader.finished) {
      send(index, Finish{});
    } else if (!std::exchange(reader.told_idle, true)) {
      send(index, Idle{});
    }
  }
  return !std::ranges::all_of(readers_, &Load::finished);
}

void SplitAssigner::OnFinished(SplitEnumerator& enumerator, int reader, const Split& split) {
  enumerator.OnSplitFinished(split);
  Load& load = readers_.at(reader);
  --load.splits;
  load.occupied &= enumerator.SharesReader(split);
}

std::vector<int> SplitAssigner::ActiveReaders() const {
  std::vector<int> active;
  for (int index = 0; index < std::ssize(readers_); ++index) {
    if (!readers_[index].finished) active.push_back(index);
  }
  return active;
}

}  // namespace tailrace
