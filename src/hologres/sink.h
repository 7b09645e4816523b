#pragma once

#include <memory>

#include "connector/sink.h"

namespace tailrace::hologres {

/// The sink for both Hologres and PostgreSQL, which it tells apart when a job connects.
std::shared_ptr<const Sink> MakeSink(const Options& options, Names primary_key);

}  // namespace tailrace::hologres
