#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "tailrace/export.h"

namespace tailrace {

/// One kind for each failure that a caller would handle differently.
enum class ErrorKind : uint8_t {
  kInvalidArgument,
  kInvalidType,       ///< An expression combines types that do not go together.
  kConnectionFailed,  ///< The server could not be reached, or went away.
  kTimedOut,          ///< The server stayed silent for too long.
  kAuthentication,    ///< The login or a certificate was refused, or a secret is missing.
  kPermissionDenied,
  kNotFound,    ///< No such database, table, slot or publication.
  kSetup,       ///< The server or table is not set up for this job.
  kSchema,      ///< The declared columns or key do not match the table, or the table changed.
  kData,        ///< A value cannot be represented as declared, or a table refuses a row.
  kContinuity,  ///< Going on would lose or repeat rows.
  kUnsupported,
  kCancelled,
  kOther,
};

/// What every tailrace function throws. The message names the cause and, if known, the remedy.
class TAILRACE_EXPORT Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace tailrace
