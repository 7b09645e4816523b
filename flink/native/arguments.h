#pragma once

#include <arrow/c/abi.h>
#include <jni.h>

#include <nlohmann/json.hpp>

#include "tailrace/hosting.h"

// What the Java side passes: a `TableSpec` as JSON, and the rows of a `ColumnBuilder`.
namespace tailrace::flink {

hosting::Table TableOf(const nlohmann::json& spec);
hosting::Query QueryOf(const nlohmann::json& spec);
hosting::Output OutputOf(const nlohmann::json& spec);
hosting::Host HostOf(const nlohmann::json& spec, std::stop_token stop);

/// Releases its array, unless that has been taken over.
struct OwnedArray : ArrowArray {
  OwnedArray() : ArrowArray() {}
  OwnedArray(const OwnedArray&) = delete;
  OwnedArray& operator=(const OwnedArray&) = delete;
  ~OwnedArray() {
    if (release != nullptr) release(this);
  }
};

/// Copies a `Layout`, as the engine may keep the rows after the call.
void CopyLayout(JNIEnv* env, jobject layout, OwnedArray& array);

}  // namespace tailrace::flink
