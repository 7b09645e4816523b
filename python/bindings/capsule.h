#pragma once

#include <arrow/c/abi.h>

#include "bindings.h"

namespace tailrace::python {

/// An empty structure of Arrow's C interface, owned by a capsule of its PyCapsule interface.
template <typename Structure>
struct ArrowCapsule {
  static void Destroy(void* pointer) noexcept {
    auto* const structure = static_cast<Structure*>(pointer);
    if (structure->release != nullptr) structure->release(structure);
    delete structure;
  }

  Structure* content = new Structure{};
  nb::capsule owner{content, std::is_same_v<Structure, ArrowArray> ? "arrow_array" : "arrow_schema",
                    Destroy};
};

}  // namespace tailrace::python
