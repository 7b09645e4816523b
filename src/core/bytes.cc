#include "core/bytes.h"

#include "core/fail.h"

namespace tailrace {

void FailMalformed(std::string_view what) {
  Fail(ErrorKind::kOther, "The server broke the protocol: it sent {}.", what);
}

}  // namespace tailrace
