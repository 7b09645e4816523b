#include <mutex>

#include "bindings.h"

namespace tailrace::python {
namespace {

/// The engine's threads never take the GIL, so their messages wait here for a thread that has it.
class PendingLog {
 public:
  using Message = std::pair<LogLevel, std::string>;

  static PendingLog& Instance() {
    static auto* const instance = new PendingLog;  // Jobs may outlive the interpreter.
    return *instance;
  }

  void Add(LogLevel level, std::string_view message) {
    constexpr size_t kCapacity = 1000;
    const std::scoped_lock lock(mutex_);
    if (messages_.size() == kCapacity) messages_.erase(messages_.begin());
    messages_.emplace_back(level, message);
  }

  std::vector<Message> Take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(messages_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Message> messages_;
};

nb::object ClassOf(ErrorKind kind) {
  const auto own = [](const char* name) {
    return nb::module_::import_("tailrace.errors").attr(name);
  };
  switch (kind) {
    case ErrorKind::kInvalidArgument:
      return nb::borrow(PyExc_ValueError);
    case ErrorKind::kInvalidType:
      return nb::borrow(PyExc_TypeError);
    case ErrorKind::kConnectionFailed:
      return own("ConnectionFailedError");
    case ErrorKind::kTimedOut:
      return own("TimedOutError");
    case ErrorKind::kAuthentication:
      return own("AuthenticationError");
    case ErrorKind::kPermissionDenied:
      return own("PermissionDeniedError");
    case ErrorKind::kNotFound:
      return own("NotFoundError");
    case ErrorKind::kSetup:
      return own("SetupError");
    case ErrorKind::kSchema:
      return own("SchemaError");
    case ErrorKind::kData:
      return own("DataError");
    case ErrorKind::kContinuity:
      return own("ContinuityError");
    case ErrorKind::kUnsupported:
      return own("UnsupportedError");
    default:
      return own("Error");
  }
}

}  // namespace

nb::str ToText(std::string_view message) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

void ForwardLog() {
  for (const auto& [level, message] : PendingLog::Instance().Take()) {
    const nb::object logger = nb::module_::import_("logging").attr("getLogger")("tailrace");
    logger.attr(level == LogLevel::kInfo ? "info" : "warning")(ToText(message));
  }
}

void BindDiagnostics(nb::module_& module) {
  SetLogHandler(
      [](LogLevel level, std::string_view message) { PendingLog::Instance().Add(level, message); });
  module.def("forward_log", ForwardLog);

  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetObject(ClassOf(error.kind()).ptr(), ToText(error.what()).ptr());
    }
  });
}

}  // namespace tailrace::python
