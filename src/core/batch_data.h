#pragma once

#include <memory>
#include <utility>

#include "core/change_batch.h"
#include "core/fail.h"

namespace tailrace {

struct Batch::Data {
  ChangeBatch changes;
};

inline Batch Publish(ChangeBatch changes) {
  return Batch(std::make_shared<Batch::Data>(Batch::Data{std::move(changes)}));
}

/// Throws unless a batch with `size` of `what` has one at `index`.
inline void CheckIndex(int64_t index, int64_t size, std::string_view what) {
  if (index < 0 || index >= size) {
    Fail(ErrorKind::kInvalidArgument, "There is no {} {} in a batch of {}.", what, index, size);
  }
}

}  // namespace tailrace
