#pragma once

#include <stop_token>
#include <string>

#include "tailrace/tables.h"

// tailrace/tables.h, on a server of either kind.
namespace tailrace::hologres {

TableDescription Describe(const Options& options, const std::stop_token& stop);
std::string Create(const Options& options, const TableDescription& model,
                   const std::stop_token& stop);
void Empty(const Options& options, const std::stop_token& stop);
void CheckMayEmpty(const Options& options, const std::stop_token& stop);

}  // namespace tailrace::hologres
