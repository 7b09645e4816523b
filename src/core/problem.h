#pragma once

#include <string>
#include <utility>

#include "core/text.h"
#include "tailrace/error.h"

namespace tailrace {

/// A failure that statements mend. Its message must stand by itself, and so quotes them too.
class Problem : public Error {
 public:
  Problem(ErrorKind kind, const std::string& message, Names statements = {})
      : Error(kind, message), statements_(std::move(statements)) {}

  const Names& statements() const { return statements_; }

 private:
  Names statements_;
};

/// Throws "`cause` Run: `statement`; or `alternative`."
[[noreturn]] inline void FailUntil(ErrorKind kind, const std::string& cause,
                                   const std::string& statement,
                                   const std::string& alternative = "") {
  const std::string ending = alternative.empty() ? "" : "; or " + alternative + '.';
  throw Problem(kind, cause + " Run: " + statement + ending, {statement});
}

}  // namespace tailrace
