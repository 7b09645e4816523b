#pragma once

#include <jni.h>

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Values and failures between C++ and Java. Text crosses as UTF-8 bytes, which JNI's strings are
// not.
namespace tailrace::flink {

/// Unwinds the C++ frames while a Java exception is pending.
struct JavaFailed : std::exception {};

void ThrowIfJavaFailed(JNIEnv* env);
/// Makes a Java exception of the C++ one that is being handled.
void RaiseInJava(JNIEnv* env) noexcept;

/// No exception may pass a JNI function's frame.
template <typename Work>
auto Guarded(JNIEnv* env, Work work) noexcept {
  try {
    return work();
  } catch (...) {
    RaiseInJava(env);
    return std::invoke_result_t<Work>();
  }
}

/// Frees a local reference, of which a call may hold only a few.
template <typename Reference>
class Local {
 public:
  Local(JNIEnv* env, jobject reference) : env_(env), reference_(static_cast<Reference>(reference)) {
    ThrowIfJavaFailed(env);
  }
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;
  ~Local() { env_->DeleteLocalRef(reference_); }

  Reference get() const { return reference_; }

 private:
  JNIEnv* env_;
  Reference reference_;
};

std::string FromJava(JNIEnv* env, jbyteArray bytes);
std::vector<std::string> FromJava(JNIEnv* env, jobjectArray arrays);
jbyteArray ToJava(JNIEnv* env, std::string_view bytes);
jobjectArray ToJava(JNIEnv* env, std::span<const std::string> arrays);

/// Calls a method that returns nothing.
template <typename... Arguments>
void Call(JNIEnv* env, jobject object, const char* name, const char* signature,
          Arguments... arguments) {
  const Local<jclass> type(env, env->GetObjectClass(object));
  auto* const method = env->GetMethodID(type.get(), name, signature);
  ThrowIfJavaFailed(env);
  env->CallVoidMethod(object, method, arguments...);
  ThrowIfJavaFailed(env);
}

/// Sends the engine's log to `log(boolean isWarning, byte[] message)` of this class, for good.
void ForwardLog(JNIEnv* env, jclass receiver);

}  // namespace tailrace::flink
