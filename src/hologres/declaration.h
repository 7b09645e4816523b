#pragma once

#include "connector/declaration.h"

namespace tailrace::hologres {

/// `declared` are the options of a reader, or those of a writer.
Declaration DeclareTable(const Options& given, std::span<const OptionInfo> declared, Names key);

}  // namespace tailrace::hologres
