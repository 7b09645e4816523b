#pragma once

#include <unistd.h>

#include "core/fail.h"

namespace tailrace {

/// The process that started a job. A forked child has the job's memory, but not its threads.
class HomeProcess {
 public:
  bool is_this() const { return id_ == getpid(); }

  void CheckIsThis() const {
    if (is_this()) return;
    Fail(ErrorKind::kUnsupported, "A job does not survive fork(); start it in the child process.");
  }

 private:
  pid_t id_ = getpid();
};

}  // namespace tailrace
