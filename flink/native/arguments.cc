#include "arguments.h"

#include <deque>
#include <memory>

#include "java.h"

namespace tailrace::flink {
namespace {

using nlohmann::json;

std::optional<int64_t> IfSet(const json& spec, const char* name) {
  return spec.contains(name) ? std::optional<int64_t>(spec.at(name)) : std::nullopt;
}

/// What an array points to.
struct Storage {
  std::deque<std::string> buffers;
  std::vector<const void*> addresses;
  std::deque<OwnedArray> children;
  std::vector<ArrowArray*> child_addresses;
};

}  // namespace

hosting::Table TableOf(const json& spec) {
  hosting::Table table{spec.at("connector"), spec.at("options").get<Options>()};
  if (spec.contains("rowType")) {
    table.definition = {hosting::ParseRowType(spec.at("rowType").get<std::string>()),
                        spec.at("key")};
  }
  return table;
}

hosting::Query QueryOf(const json& spec) {
  return {TableOf(spec),        spec.at("columns"),        spec.value("filters", json::array()),
          IfSet(spec, "limit"), IfSet(spec, "maxChanges"), spec.value("nullValues", json::array())};
}

hosting::Output OutputOf(const json& spec) {
  return {TableOf(spec), spec.at("changeMode"), spec.at("bounded"), spec.value("writers", 1)};
}

hosting::Host HostOf(const json& spec, std::stop_token stop) {
  return {spec.at("settings").get<Options>(), spec.value("takesCheckpoints", false),
          spec.value("allowsDuplicates", false), spec.value("task", ""), std::move(stop)};
}

void CopyLayout(JNIEnv* env, jobject layout, OwnedArray& array) {
  const Local<jclass> type(env, env->GetObjectClass(layout));
  const auto field = [&](const char* name, const char* signature) {
    auto* const id = env->GetFieldID(type.get(), name, signature);
    ThrowIfJavaFailed(env);
    return id;
  };
  const Local<jobjectArray> buffers(env, env->GetObjectField(layout, field("buffers", "[[B")));
  const Local<jobjectArray> children(
      env, env->GetObjectField(layout, field("children", "[Ltailrace/flink/bridge/Layout;")));
  array.length = env->GetIntField(layout, field("length", "I"));
  array.null_count = env->GetIntField(layout, field("nullCount", "I"));

  auto storage = std::make_unique<Storage>();
  for (std::string& buffer : FromJava(env, buffers.get()))
    storage->addresses.push_back(storage->buffers.emplace_back(std::move(buffer)).data());
  if (array.null_count == 0) storage->addresses.at(0) = nullptr;
  for (jsize i = 0; i < env->GetArrayLength(children.get()); ++i) {
    OwnedArray& child = storage->children.emplace_back();
    CopyLayout(env, Local<jobject>(env, env->GetObjectArrayElement(children.get(), i)).get(),
               child);
    storage->child_addresses.push_back(&child);
  }
  array.n_buffers = std::ssize(storage->addresses);
  array.buffers = storage->addresses.data();
  array.n_children = std::ssize(storage->children);
  array.children = storage->child_addresses.data();
  array.private_data = storage.release();
  array.release = [](ArrowArray* self) {
    delete static_cast<Storage*>(self->private_data);
    self->release = nullptr;
  };
}

}  // namespace tailrace::flink
