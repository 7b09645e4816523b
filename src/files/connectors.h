#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "connector/sink.h"
#include "tailrace/options.h"
#include "tailrace/readers.h"

// The connectors that need no server: filesystem, datagen, print and blackhole.
namespace tailrace::files {

/// It looks at a file only to infer a schema.
std::shared_ptr<const Source> MakeFileSource(const Options& options, TableDefinition table,
                                             const std::stop_token& stop = {});
std::shared_ptr<const Sink> MakeFileSink(const Options& options, Names key = {});

std::shared_ptr<const Source> MakeDatagenSource(const Options& options, TableDefinition table);
std::vector<OptionInfo> DatagenDeclarations();

std::shared_ptr<const Sink> MakePrintSink(const Options& options, Names key);
std::vector<OptionInfo> PrintDeclarations();
std::shared_ptr<const Sink> MakeBlackholeSink(const Options& options, Names key);

/// Checks the columns, and makes those of the key NOT NULL.
StreamProperties PropertiesOf(Schema schema, const Names& key, bool bounded);

}  // namespace tailrace::files
