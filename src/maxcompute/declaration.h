#pragma once

#include <utility>

#include "connector/declaration.h"

namespace tailrace::maxcompute {

/// `declared` are the options of a reader, or those of a writer.
inline Declaration DeclareTable(const Options& given, std::span<const OptionInfo> declared,
                                Names key = {}) {
  Declaration table{"odps", given.at("tableName"), given, std::move(key)};
  table.AddDefaults(declared);
  table.FindSecrets({"accessKey", "securityToken"});
  return table;
}

}  // namespace tailrace::maxcompute
