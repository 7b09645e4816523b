#pragma once

#include "bindings.h"

namespace tailrace::python {

/// A reference to a Python object, which a thread without the GIL may drop.
class Held {
 public:
  explicit Held(nb::object object) : object_(object.release().ptr()) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  ~Held() {
    if (object_ == nullptr || Py_IsInitialized() == 0) return;
    if (PyGILState_Check() != 0) {
      Drop(object_);
    } else {
      Py_AddPendingCall(Drop, object_);
    }
  }

  // These need the GIL.
  PyObject* get() const { return object_; }
  nb::object Take() { return nb::steal(std::exchange(object_, nullptr)); }

 private:
  static int Drop(void* object) {
    Py_DECREF(static_cast<PyObject*>(object));
    return 0;
  }

  PyObject* object_;
};

/// At exit, Python before 3.14 ends a thread that wants the GIL by unwinding it, which would run
/// destructors without the GIL. This parks the thread instead, as later versions do.
template <typename Work>
auto OrPark(Work calls_python) {
  try {
    return calls_python();
  } catch (...) {
    while (true) pause();
  }
}

}  // namespace tailrace::python
