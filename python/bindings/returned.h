#pragma once

#include "bindings.h"

namespace tailrace::python {

/// Reads what a function returns as values of its declared type. Needs the GIL.
class ResultReader {
 public:
  /// A dict must have a field that is named in `required`. Any other is NULL if it is left out.
  ResultReader(const std::string& function, const DataType& type,
               const std::vector<std::string>& required);

  Value Read(nb::handle object) const;
  /// Of a struct: appends its fields to `values`.
  void ReadFields(nb::handle object, std::vector<Value>& values) const;

 private:
  /// Nothing if the object is not of the type's kind.
  std::optional<Value> ReadScalar(nb::handle object) const;
  std::optional<Value> ReadInteger(nb::handle object) const;
  std::optional<Value> ReadDecimal(nb::handle object) const;
  std::optional<Value> ReadNested(nb::handle object) const;
  [[noreturn]] void Refuse(nb::handle object) const;

  std::string function_;
  DataType type_;
  std::vector<ResultReader> parts_;
  /// Of a struct's field.
  nb::object key_;
  bool is_required_ = false;
  /// Of a decimal.
  nb::object decimal_class_, quantum_, context_;
};

}  // namespace tailrace::python
