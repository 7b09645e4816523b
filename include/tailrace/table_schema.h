#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/export.h"

namespace tailrace {

/// Columns, and those among them that identify a row.
class TAILRACE_EXPORT TableSchema {
 public:
  class Builder {
   public:
    Builder& Field(std::string name, DataType type) {
      fields_.push_back({std::move(name), std::move(type)});
      return *this;
    }

    Builder& PrimaryKey(std::vector<std::string> names) {
      primary_key_ = std::move(names);
      return *this;
    }

    TableSchema Build() const { return TableSchema(fields_, primary_key_); }

   private:
    Schema fields_;
    std::vector<std::string> primary_key_;
  };

  /// Checks the names. The key's columns become NOT NULL.
  explicit TableSchema(Schema fields, std::vector<std::string> primary_key = {});

  const Schema& fields() const { return fields_; }
  const std::vector<std::string>& primary_key() const { return primary_key_; }

 private:
  Schema fields_;
  std::vector<std::string> primary_key_;
};

}  // namespace tailrace
