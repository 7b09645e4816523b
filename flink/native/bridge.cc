// The native methods of tailrace.flink.bridge.Native, each of which converts and calls.

#include <array>
#include <memory>

#include "arguments.h"
#include "java.h"

namespace tailrace::flink {
namespace {

using hosting::Coordinator;
using hosting::Lookup;
using hosting::Reader;
using hosting::Writer;
using nlohmann::json;

/// What a Java handle stands for. Any thread may request the stop.
struct Held {
  static Held& At(jlong handle) {
    return *reinterpret_cast<Held*>(handle);  // NOLINT(performance-no-int-to-ptr)
  }

  hosting::Host Host(const json& spec) const { return HostOf(spec, stop.get_token()); }

  std::stop_source stop;
  std::unique_ptr<hosting::Task> task;
};

template <typename Task>
Task& TaskAt(jlong handle) {
  return dynamic_cast<Task&>(*Held::At(handle).task);
}

json Parse(JNIEnv* env, jbyteArray spec) { return json::parse(FromJava(env, spec)); }

/// Lends a batch to `receiver`, which copies what it needs.
void Lend(JNIEnv* env, const Batch& batch, jobject receiver) {
  OwnedArray array;
  batch.ExportTo(&array, nullptr);
  std::string kinds(batch.inserts_only() ? 0 : batch.num_rows(), '\0');
  for (int64_t row = 0; row < std::ssize(kinds); ++row)
    kinds[row] = static_cast<char>(batch.kind(row));
  Call(env, receiver, "receive", "(J[B)V", reinterpret_cast<jlong>(&array),
       Local<jbyteArray>(env, ToJava(env, kinds)).get());
}

// `Register` makes a Java method of each function below.

jobject View(JNIEnv* env, jlong address, jint size) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return env->NewDirectByteBuffer(reinterpret_cast<void*>(address), size);
}

jlong Create(JNIEnv* /*env*/) { return reinterpret_cast<jlong>(new Held); }

void Stop(JNIEnv* /*env*/, jlong handle) { Held::At(handle).stop.request_stop(); }

void Destroy(JNIEnv* /*env*/, jlong handle) { delete &Held::At(handle); }

jbyteArray Metrics(JNIEnv* env, jlong handle) {
  return ToJava(env, json(TaskAt<hosting::Task>(handle).metrics()).dump());
}

jbyteArray InspectSource(JNIEnv* env, jlong handle, jbyteArray spec) {
  const auto traits =
      hosting::InspectSource(TableOf(Parse(env, spec)), Held::At(handle).stop.get_token());
  json answer{{"key", traits.key},
              {"changeMode", traits.change_mode},
              {"bounded", traits.bounded},
              {"startsMidHistory", traits.starts_mid_history}};
  for (const Field& field : traits.schema) answer["columns"].push_back(field.name);
  return ToJava(env, answer.dump());
}

void CheckQuery(JNIEnv* env, jbyteArray bytes) {
  const json spec = Parse(env, bytes);
  hosting::CheckQuery(QueryOf(spec), HostOf(spec, {}));
}

jboolean NeedsBeforeImages(JNIEnv* env, jbyteArray spec) {
  return static_cast<jboolean>(hosting::NeedsBeforeImages(OutputOf(Parse(env, spec))));
}

void OpenCoordinator(JNIEnv* env, jlong handle, jbyteArray bytes, jint readers, jbyteArray name,
                     jbyteArray saved) {
  Held& held = Held::At(handle);
  const json spec = Parse(env, bytes);
  held.task = hosting::OpenCoordinator(
      QueryOf(spec), held.Host(spec), readers, FromJava(env, name),
      saved == nullptr ? std::nullopt : std::optional(FromJava(env, saved)));
}

void Join(JNIEnv* env, jlong handle, jint reader, jobjectArray unfinished, jobjectArray finished) {
  TaskAt<Coordinator>(handle).Join(reader, FromJava(env, unfinished), FromJava(env, finished));
}

void OnFinished(JNIEnv* env, jlong handle, jint reader, jbyteArray split) {
  TaskAt<Coordinator>(handle).OnFinished(reader, FromJava(env, split));
}

void OnEnded(JNIEnv* /*env*/, jlong handle) { TaskAt<Coordinator>(handle).OnEnded(); }

void Advance(JNIEnv* env, jlong handle, jobject dispatch) {
  TaskAt<Coordinator>(handle).Advance(
      [&](int reader, Coordinator::Order order, const std::string& assignment) {
        Call(env, dispatch, "send", "(II[B)V", reader, static_cast<jint>(order),
             Local<jbyteArray>(env, ToJava(env, assignment)).get());
      });
}

jbyteArray SaveCoordinator(JNIEnv* env, jlong handle, jlong checkpoint) {
  return ToJava(env, TaskAt<Coordinator>(handle).Save(checkpoint));
}

template <typename Task>
void OnCheckpointComplete(JNIEnv* /*env*/, jlong handle, jlong checkpoint) {
  TaskAt<Task>(handle).OnCheckpointComplete(checkpoint);
}

void OpenReader(JNIEnv* env, jlong handle, jbyteArray bytes) {
  Held& held = Held::At(handle);
  const json spec = Parse(env, bytes);
  held.task = hosting::OpenReader(QueryOf(spec), held.Host(spec));
}

void Assign(JNIEnv* env, jlong handle, jbyteArray assignment) {
  TaskAt<Reader>(handle).Assign(FromJava(env, assignment));
}

void OnIdle(JNIEnv* /*env*/, jlong handle) { TaskAt<Reader>(handle).OnIdle(); }

void Poll(JNIEnv* env, jlong handle, jint millis, jobject receiver) {
  const Reader::Polled polled = TaskAt<Reader>(handle).Poll(std::chrono::milliseconds(millis));
  for (const Batch& batch : polled.batches) Lend(env, batch, receiver);
  Call(env, receiver, "conclude", "([[BZZ)V", ToJava(env, polled.finished),
       static_cast<jboolean>(polled.can_save), static_cast<jboolean>(polled.has_ended));
}

jobjectArray SaveReader(JNIEnv* env, jlong handle, jlong checkpoint) {
  return ToJava(env, TaskAt<Reader>(handle).Save(checkpoint));
}

void OpenLookup(JNIEnv* env, jlong handle, jbyteArray bytes) {
  Held& held = Held::At(handle);
  const json spec = Parse(env, bytes);
  held.task = hosting::OpenLookup(QueryOf(spec), spec.at("lookupKey"), held.Host(spec));
}

jintArray Find(JNIEnv* env, jlong handle, jobject layout, jobject receiver) {
  OwnedArray keys;
  CopyLayout(env, layout, keys);
  const Lookup::Found found = TaskAt<Lookup>(handle).Find(&keys);
  Lend(env, found.rows, receiver);
  const auto size = static_cast<jsize>(found.ranges.size());
  auto* const ranges = env->NewIntArray(size);
  ThrowIfJavaFailed(env);
  env->SetIntArrayRegion(ranges, 0, size, found.ranges.data());
  return ranges;
}

void OpenWriter(JNIEnv* env, jlong handle, jbyteArray bytes) {
  Held& held = Held::At(handle);
  const json spec = Parse(env, bytes);
  held.task = hosting::OpenWriter(OutputOf(spec), held.Host(spec));
}

jbyteArray Write(JNIEnv* env, jlong handle, jobject layout, jbyteArray kind_bytes) {
  OwnedArray rows;
  CopyLayout(env, layout, rows);
  std::vector<RowKind> kinds;
  for (const char kind : FromJava(env, kind_bytes)) kinds.push_back(static_cast<RowKind>(kind));
  return ToJava(env, TaskAt<Writer>(handle).Write(&rows, kinds));
}

void Flush(JNIEnv* /*env*/, jlong handle) { TaskAt<Writer>(handle).Flush(); }

jbyteArray Prepare(JNIEnv* env, jlong handle, jboolean is_last) {
  return ToJava(env, TaskAt<Writer>(handle).Prepare(is_last == JNI_TRUE));
}

jbyteArray Unfinished(JNIEnv* env, jlong handle) {
  return ToJava(env, TaskAt<Writer>(handle).Unfinished());
}

void Deliver(JNIEnv* env, jlong handle, jbyteArray record) {
  TaskAt<Writer>(handle).Deliver(FromJava(env, record));
}

void Settle(JNIEnv* /*env*/, jlong handle) { TaskAt<Writer>(handle).Settle(); }

/// Gives a function JNI's calling convention for a static method, and its failures to Java.
template <auto kFunction>
struct Method;

template <typename Result, typename... Arguments, Result (*kFunction)(JNIEnv*, Arguments...)>
struct Method<kFunction> {
  static Result JNICALL Invoke(JNIEnv* env, jclass /*type*/, Arguments... arguments) {
    return Guarded(env, [&] { return kFunction(env, arguments...); });
  }

  static JNINativeMethod As(const char* name, const char* signature) {
    return {const_cast<char*>(name), const_cast<char*>(signature), reinterpret_cast<void*>(Invoke)};
  }
};

void Register(JNIEnv* env) {
  const std::array methods{
      Method<View>::As("view", "(JI)Ljava/nio/ByteBuffer;"),
      Method<Create>::As("create", "()J"),
      Method<Stop>::As("stop", "(J)V"),
      Method<Destroy>::As("destroy", "(J)V"),
      Method<Metrics>::As("metrics", "(J)[B"),
      Method<InspectSource>::As("inspectSource", "(J[B)[B"),
      Method<CheckQuery>::As("checkQuery", "([B)V"),
      Method<NeedsBeforeImages>::As("needsBeforeImages", "([B)Z"),
      Method<OpenCoordinator>::As("openCoordinator", "(J[BI[B[B)V"),
      Method<Join>::As("join", "(JI[[B[[B)V"),
      Method<OnFinished>::As("onFinished", "(JI[B)V"),
      Method<OnEnded>::As("onEnded", "(J)V"),
      Method<Advance>::As("advance", "(JLtailrace/flink/bridge/Native$Dispatch;)V"),
      Method<SaveCoordinator>::As("saveCoordinator", "(JJ)[B"),
      Method<OnCheckpointComplete<Coordinator>>::As("completeCoordinator", "(JJ)V"),
      Method<OpenReader>::As("openReader", "(J[B)V"),
      Method<Assign>::As("assign", "(J[B)V"),
      Method<OnIdle>::As("onIdle", "(J)V"),
      Method<Poll>::As("poll", "(JILtailrace/flink/bridge/Received;)V"),
      Method<SaveReader>::As("saveReader", "(JJ)[[B"),
      Method<OnCheckpointComplete<Reader>>::As("completeReader", "(JJ)V"),
      Method<OpenLookup>::As("openLookup", "(J[B)V"),
      Method<Find>::As("find",
                       "(JLtailrace/flink/bridge/Layout;Ltailrace/flink/bridge/Received;)[I"),
      Method<OpenWriter>::As("openWriter", "(J[B)V"),
      Method<Write>::As("write", "(JLtailrace/flink/bridge/Layout;[B)[B"),
      Method<Flush>::As("flush", "(J)V"),
      Method<Prepare>::As("prepare", "(JZ)[B"),
      Method<Unfinished>::As("unfinished", "(J)[B"),
      Method<Deliver>::As("deliver", "(J[B)V"),
      Method<Settle>::As("settle", "(J)V"),
  };
  const Local<jclass> type(env, env->FindClass("tailrace/flink/bridge/Native"));
  env->RegisterNatives(type.get(), methods.data(), methods.size());
  ThrowIfJavaFailed(env);
  ForwardLog(env, type.get());
}

}  // namespace
}  // namespace tailrace::flink

extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM* machine, void* /*reserved*/) {
  JNIEnv* env = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  tailrace::flink::Guarded(env, [&] { tailrace::flink::Register(env); });
  return JNI_VERSION_10;
}
