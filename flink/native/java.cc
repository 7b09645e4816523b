#include "java.h"

#include <limits>

#include "tailrace/error.h"
#include "tailrace/log.h"

namespace tailrace::flink {
namespace {

void Raise(JNIEnv* env, ErrorKind kind, std::string_view message) noexcept {
  try {
    const Local<jclass> type(env, env->FindClass("tailrace/flink/TailraceException"));
    auto* const make =
        env->GetStaticMethodID(type.get(), "of", "(I[B)Ljava/lang/RuntimeException;");
    const Local<jbyteArray> text(env, ToJava(env, message));
    const Local<jthrowable> error(
        env, env->CallStaticObjectMethod(type.get(), make, static_cast<jint>(kind), text.get()));
    env->Throw(error.get());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Java's own failure is pending in its place.
  }
}

}  // namespace

void ThrowIfJavaFailed(JNIEnv* env) {
  if (env->ExceptionCheck() == JNI_TRUE) throw JavaFailed();
}

void RaiseInJava(JNIEnv* env) noexcept {
  if (env->ExceptionCheck() == JNI_TRUE) return;
  try {
    throw;
  } catch (const Error& error) {
    Raise(env, error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    Raise(env, ErrorKind::kOther,
          "There is no native memory left. Raise taskmanager.memory.task.off-heap.size.");
  } catch (const std::exception& error) {
    Raise(env, ErrorKind::kOther, error.what());
  } catch (...) {
    Raise(env, ErrorKind::kOther, "The native library failed, and gave no reason.");
  }
}

std::string FromJava(JNIEnv* env, jbyteArray bytes) {
  const jsize size = env->GetArrayLength(bytes);
  std::string copy(size, '\0');
  env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(copy.data()));
  return copy;
}

std::vector<std::string> FromJava(JNIEnv* env, jobjectArray arrays) {
  std::vector<std::string> copies;
  for (jsize i = 0; i < env->GetArrayLength(arrays); ++i)
    copies.push_back(
        FromJava(env, Local<jbyteArray>(env, env->GetObjectArrayElement(arrays, i)).get()));
  return copies;
}

jbyteArray ToJava(JNIEnv* env, std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<jsize>::max())
    throw Error(ErrorKind::kData, "Java's arrays cannot hold 2 GB.");
  const auto size = static_cast<jsize>(bytes.size());
  auto* const array = env->NewByteArray(size);
  ThrowIfJavaFailed(env);
  env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

jobjectArray ToJava(JNIEnv* env, std::span<const std::string> arrays) {
  const Local<jclass> bytes(env, env->FindClass("[B"));
  const auto size = static_cast<jsize>(arrays.size());
  auto* const all = env->NewObjectArray(size, bytes.get(), nullptr);
  ThrowIfJavaFailed(env);
  for (jsize i = 0; i < size; ++i)
    env->SetObjectArrayElement(all, i, Local<jbyteArray>(env, ToJava(env, arrays[i])).get());
  return all;
}

void ForwardLog(JNIEnv* env, jclass receiver) {
  JavaVM* machine = nullptr;
  env->GetJavaVM(&machine);
  auto* const log = env->GetStaticMethodID(receiver, "log", "(Z[B)V");
  ThrowIfJavaFailed(env);
  auto* const type = static_cast<jclass>(env->NewGlobalRef(receiver));
  SetLogHandler([=](LogLevel level, std::string_view message) {
    JNIEnv* own = nullptr;
    auto** const place = reinterpret_cast<void**>(&own);
    const bool is_ours = machine->GetEnv(place, JNI_VERSION_10) == JNI_EDETACHED;
    if (is_ours && machine->AttachCurrentThreadAsDaemon(place, nullptr) != JNI_OK) return;
    // JNI allows no call while an exception is pending, as it is when a destructor logs.
    if (own->ExceptionCheck() == JNI_TRUE) return;
    Guarded(own, [&] {
      own->CallStaticVoidMethod(type, log, static_cast<jboolean>(level == LogLevel::kWarning),
                                Local<jbyteArray>(own, ToJava(own, message)).get());
    });
    own->ExceptionClear();
    if (is_ours) machine->DetachCurrentThread();
  });
}

}  // namespace tailrace::flink
