#pragma once

#include <memory>

#include "connector/source.h"
#include "tailrace/datastream.h"

namespace tailrace::datastream {

/// Rows that any number of jobs can read.
std::shared_ptr<const Source> MakeDataSource(const TableSchema& schema,
                                             const std::vector<Values>& rows);

/// What a user's function gives, which only one job can read.
std::shared_ptr<const Source> MakeCustomSource(const std::string& name, const TableSchema& schema,
                                               SourceFunction function, SourceTraits traits);

}  // namespace tailrace::datastream
