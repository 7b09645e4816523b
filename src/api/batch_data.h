#pragma once

#include <memory>
#include <utility>

#include "core/change_batch.h"

namespace tailrace {

struct Batch::Data {
  ChangeBatch changes;
};

inline Batch Publish(ChangeBatch changes) {
  return Batch(std::make_shared<Batch::Data>(Batch::Data{std::move(changes)}));
}

/// Throws unless a batch with `size` of `what` has one at `index`.
void CheckIndex(int64_t index, int64_t size, std::string_view what);

}  // namespace tailrace
