#include "hologres/fixed_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "hologres/columns.h"

namespace tailrace::hologres {

int64_t MostRowsAsValues(size_t columns) {
  constexpr size_t kMostParameters = 32'767;
  constexpr size_t kMostRows = 512;  // Planning grows faster than a statement does.
  return static_cast<int64_t>(std::min(kMostParameters / columns, kMostRows));
}

bool CanSendAsArrays(const postgres::SentRows& rows) {
  using postgres::Scalar;
  return std::ranges::none_of(rows.columns, [](const postgres::SentColumn* column) {
    const postgres::PgType& type = column->stored.type;
    return type.dimensions > 0 || type.scalar == Scalar::kOther || type.scalar == Scalar::kTime ||
           IsBitmap(type);
  });
}

std::string AddRows(const postgres::SentRows& rows, postgres::Statement& statement) {
  return CanSendAsArrays(rows) ? rows.AddAsQuery(statement) : rows.AddAsValues(statement);
}

std::string AddKeysOneByOne(const postgres::SentRows& keys, postgres::Statement& statement,
                            const std::function<std::string(int64_t row)>& and_also) {
  Names alternatives;
  for (int64_t row = 0; row < keys.size(); ++row) {
    const std::string match = keys.AddAsMatch(row, statement);
    alternatives.push_back(fmt::format("({}{})", match, and_also ? " AND " + and_also(row) : ""));
  }
  return Join(alternatives, " OR ");
}

bool PrefersFixed(std::optional<bool> asked, Version engine, const postgres::Table& table,
                  const Names& columns) {
  const auto is_bitmap = [&](const std::string& name) {
    return IsBitmap(table.ColumnNamed(name).type);
  };
  return asked.value_or(engine >= since::kFixedKeys) && std::ranges::none_of(columns, is_bitmap);
}

}  // namespace tailrace::hologres
