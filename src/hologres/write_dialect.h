#pragma once

#include <memory>

#include "hologres/options.h"
#include "postgres/write/dialect.h"

namespace tailrace::hologres {

/// Hologres's: each statement commits by itself, and one that fails may have written some rows.
/// Throws if the engine lacks the write mode. The first two arguments must outlive it.
std::unique_ptr<postgres::Dialect> MakeWriteDialect(const postgres::Target& target,
                                                    const postgres::Client& client, Version engine,
                                                    const HologresOptions& options);

}  // namespace tailrace::hologres
