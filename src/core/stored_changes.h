#pragma once

#include <string>

#include "core/change_batch.h"

// Changes as bytes that another process can read: an Arrow stream of one batch, whose metadata
// holds each row's kind, in a sealed envelope.
namespace tailrace {

std::string StoreChanges(const ChangeBatch& changes);
/// Throws if the bytes are damaged, or of another version.
ChangeBatch LoadChanges(const std::string& stored);

}  // namespace tailrace
