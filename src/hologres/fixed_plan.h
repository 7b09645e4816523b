#pragma once

#include <functional>
#include <string>

#include "hologres/version.h"
#include "postgres/sent_column.h"

// Spells rows in the shapes that Hologres runs on its fast path, as the vendor's clients do.
namespace tailrace::hologres {

/// The most rows of this many columns that a statement with one parameter for each value may have.
int64_t MostRowsAsValues(size_t columns);

/// False if each value needs a parameter of its own.
bool CanSendAsArrays(const postgres::SentRows& rows);

/// The rows of an INSERT.
std::string AddRows(const postgres::SentRows& rows, postgres::Statement& statement);

/// A condition that holds of any of the keys. `and_also` gives what else must hold with one.
std::string AddKeysOneByOne(const postgres::SentRows& keys, postgres::Statement& statement,
                            const std::function<std::string(int64_t row)>& and_also = {});

/// Whether to use fixed connections, for statements that allow them.
bool PrefersFixed(std::optional<bool> asked, Version engine, const postgres::Table& table,
                  const Names& columns);

}  // namespace tailrace::hologres
