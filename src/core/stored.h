#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/fail.h"

// The envelope of splits and enumerator states: {"version": N, KIND: content}.
namespace tailrace {

template <typename Content>
std::string Pack(int version, const char* kind, const Content& content) {
  return nlohmann::json{{"version", version}, {kind, content}}.dump();
}

/// Calls `read` with the envelope. Throws unless it is of this version and `read` finds its parts.
template <typename Read>
auto Unpack(int version, const std::string& bytes, Read read) {
  try {
    const auto stored = nlohmann::json::parse(bytes);
    if (const int found = stored.at("version"); found != version) {
      Fail(ErrorKind::kContinuity,
           "The saved position has format version {}, and this tailrace reads version {}. Upgrade "
           "tailrace.",
           found, version);
    }
    return read(stored);
  } catch (const nlohmann::json::exception& error) {
    Fail(ErrorKind::kContinuity, "The saved position is damaged ({}). Start from a new snapshot.",
         error.what());
  }
}

template <typename Content>
Content UnpackAs(int version, const char* kind, const std::string& bytes) {
  return Unpack(version, bytes,
                [&](const nlohmann::json& stored) { return stored.at(kind).get<Content>(); });
}

}  // namespace tailrace
