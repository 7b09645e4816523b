#pragma once

#include <chrono>
#include <string>

#include "core/wait.h"

namespace tailrace {

/// An enumerator's state as bytes. Checkpoints come far more often than most states change, so the
/// bytes are made again only after `NoteChange`.
class SavedState {
 public:
  void NoteChange() { is_stale_ = true; }

  template <typename Serialize>
  const std::string& Get(Serialize serialize) {
    if (!is_stale_) return bytes_;
    bytes_ = serialize();
    is_stale_ = false;
    rests_until_ = Clock::now() + (kRestPerByte * bytes_.size());
    return bytes_;
  }

  /// False for a while after a large state was made, if it has changed again. A long list of splits
  /// would otherwise be stored anew for each one that is handed out.
  bool is_affordable() const { return !is_stale_ || Clock::now() >= rests_until_; }

 private:
  /// 4 MB a second.
  static constexpr std::chrono::nanoseconds kRestPerByte{250};

  std::string bytes_;
  bool is_stale_ = true;
  Deadline rests_until_;
};

}  // namespace tailrace
