#pragma once

#include <stop_token>
#include <string>

#include "tailrace/tables.h"

// tailrace/tables.h, on MaxCompute.
namespace tailrace::maxcompute {

TableDescription Describe(const Options& options, const std::stop_token& stop);
/// A model with a key makes a Delta table.
std::string Create(const Options& options, const TableDescription& model,
                   const std::stop_token& stop);
void Empty(const Options& options, const std::stop_token& stop);
void CheckMayEmpty(const Options& options, const std::stop_token& stop);

}  // namespace tailrace::maxcompute
