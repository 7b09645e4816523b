#pragma once

#include <future>

#include "bindings.h"

namespace tailrace::python {

/// Runs `work(stop_token)` without the GIL, and stops it on Ctrl-C.
template <typename Work>
auto Interruptibly(Work work) {
  std::stop_source stop;
  auto result = std::async(std::launch::async, std::move(work), stop.get_token());
  try {
    for (bool ready = false; !ready;) {
      {
        const WithoutGil unlocked;
        ready = result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
      }
      ForwardLog();
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
  return result.get();
}

}  // namespace tailrace::python
