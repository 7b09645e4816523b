#pragma once

namespace tailrace {

/// A writer whose table may need all of its changes in one order, and not only those of each key.
class MayNeedOneOrder {
 public:
  virtual ~MayNeedOneOrder() = default;

  virtual bool needs_one_order() const = 0;
};

}  // namespace tailrace
