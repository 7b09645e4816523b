#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/codec/cell.h"
#include "postgres/sql.h"

namespace tailrace::postgres {

struct Parameter {
  /// Nothing for NULL.
  std::optional<std::string> value;
  Format format = Format::kText;
  /// Zero leaves it to the statement.
  Oid type = 0;
};

struct Statement {
  /// Gives its placeholder.
  std::string Add(Parameter parameter) {
    parameters.push_back(std::move(parameter));
    return '$' + std::to_string(parameters.size());
  }

  std::string sql;
  std::vector<Parameter> parameters = {};
  /// What a COPY FROM STDIN reads.
  std::optional<std::string> copy_data = std::nullopt;
};

}  // namespace tailrace::postgres
