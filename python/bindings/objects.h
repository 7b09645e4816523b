#pragma once

#include "bindings.h"

namespace tailrace::python {

/// Makes Python objects of one column's values. Throws for one that Python cannot hold.
class ObjectMaker {
 public:
  explicit ObjectMaker(std::string column);

  nb::object Make(const Value& value);

 private:
  class Converter;

  std::shared_ptr<Converter> converter_;
};

/// One column as Python objects.
nb::list ToObjects(const Batch& batch, int column);

}  // namespace tailrace::python
