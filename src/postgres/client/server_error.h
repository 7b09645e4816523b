#pragma once

#include <string>
#include <string_view>

#include "tailrace/error.h"

namespace tailrace::postgres {

namespace sqlstate {
constexpr std::string_view kFeatureNotSupported = "0A000";
constexpr std::string_view kInvalidParameterValue = "22023";
constexpr std::string_view kUniqueViolation = "23505";
constexpr std::string_view kCheckViolation = "23514";
constexpr std::string_view kDeadlock = "40P01";
constexpr std::string_view kSyntaxError = "42601";
constexpr std::string_view kUndefinedObject = "42704";
constexpr std::string_view kDuplicateTable = "42P07";
constexpr std::string_view kObjectInUse = "55006";
}  // namespace sqlstate

/// An error that the server reported. Its kind follows from its SQLSTATE.
class ServerError : public Error {
 public:
  /// What of a table refused a row, as far as the server says.
  struct Culprit {
    std::string column;
    std::string constraint;
  };

  ServerError(std::string_view code, std::string_view message, std::string_view detail,
              std::string_view hint, Culprit culprit = {});

  /// From the body of an ErrorResponse message.
  static ServerError Parse(std::string_view body);

  const std::string& code() const { return code_; }
  const Culprit& culprit() const { return culprit_; }

 private:
  std::string code_;
  Culprit culprit_;
};

/// From libpq's account of a failed attempt to connect, written at its verbose setting.
Error ConnectError(std::string_view account);

/// For a connection that broke after it was made.
[[noreturn]] void FailConnectionLost(std::string_view cause);

}  // namespace tailrace::postgres
