#include "remote/failure.h"

#include <array>
#include <optional>
#include <ranges>

#include "core/fail.h"
#include "core/text.h"

namespace tailrace::remote {
namespace {

using Text = std::string_view;

struct Cause {
  bool Is(Text simple_name) const { return type.ends_with(fmt::format(".{}", simple_name)); }
  bool Mentions(Text words) const { return message.find(words) != std::string::npos; }

  Text type;
  std::string message;
};

/// The outermost first. A message may have several lines.
std::vector<Cause> CausesOf(Text trace) {
  constexpr Text kCausedBy = "Caused by: ";
  std::vector<Cause> causes;
  bool is_in_message = false;
  for (const auto part : std::views::split(trace, '\n')) {
    Text line(part.begin(), part.end());
    const bool is_cause = line.starts_with(kCausedBy);
    if (is_cause) line.remove_prefix(kCausedBy.size());
    if (is_cause || causes.empty()) {
      const size_t colon = line.find(": ");
      causes.push_back({line.substr(0, colon), ""});
      if (colon != Text::npos) causes.back().message = line.substr(colon + 2);
      is_in_message = true;
    } else if (is_in_message && !line.starts_with('\t')) {
      (causes.back().message += '\n') += line;
    } else {
      is_in_message = false;
    }
  }
  return causes;
}

/// The message of a TailraceException starts with its kind.
std::optional<Error> AsConnectorsError(const Cause& cause) {
  static constexpr auto kKinds =
      std::to_array<Text>({"INVALID_ARGUMENT", "INVALID_TYPE", "CONNECTION_FAILED", "TIMED_OUT",
                           "AUTHENTICATION", "PERMISSION_DENIED", "NOT_FOUND", "SETUP", "SCHEMA",
                           "DATA", "CONTINUITY", "UNSUPPORTED", "CANCELLED", "OTHER"});
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    const std::string mark = fmt::format("[{}] ", kKinds.at(kind));
    if (cause.message.starts_with(mark))
      return Error(static_cast<ErrorKind>(kind),
                   std::string(Trim(cause.message.substr(mark.size()))));
  }
  return std::nullopt;
}

ErrorKind KindOf(const Cause& cause) {
  if (cause.Is("ArithmeticException") || cause.Is("NumberFormatException") ||
      cause.Is("DateTimeException") || cause.Is("DateTimeParseException") ||
      cause.Is("TableRuntimeException") || cause.Mentions("is NOT NULL, however"))
    return ErrorKind::kData;
  if (cause.Is("NoResourceAvailableException") ||
      cause.Is("UnsupportedFileSystemSchemeException") || cause.Is("IllegalConfigurationException"))
    return ErrorKind::kSetup;
  if (cause.Is("FileNotFoundException")) return ErrorKind::kNotFound;
  if (cause.Mentions("Cannot map checkpoint/savepoint state")) return ErrorKind::kContinuity;
  if (cause.Is("ValidationException") || cause.Is("SqlValidatorException") ||
      cause.Is("CodeGenException") || cause.Is("CompileException") || cause.Is("ParseException") ||
      cause.Is("TableException"))
    return ErrorKind::kUnsupported;
  return ErrorKind::kOther;
}

}  // namespace

Error ErrorFromTrace(Text trace) {
  const std::vector<Cause> causes = CausesOf(trace);
  if (causes.empty()) return {ErrorKind::kOther, "Flink reports a failure, and gives no cause."};
  const auto report = [](ErrorKind kind, const Cause& cause) {
    return Error(kind, fmt::format("Flink reports {}: {}", cause.type, Trim(cause.message)));
  };
  for (const Cause& cause : causes) {
    // What lies behind a bad setting looks like a bad row.
    if (cause.message.starts_with("Could not parse value"))
      return report(ErrorKind::kInvalidArgument, cause);
  }
  for (const Cause& cause : std::views::reverse(causes)) {
    if (const auto error = AsConnectorsError(cause)) {
      if (!cause.Mentions("no password supplied")) return *error;
      return {error->kind(),
              fmt::format("{} The cluster made this connection, so give the password "
                          "as ${{secret_values.NAME}}.",
                          error->what())};
    }
    if (cause.Is("ClassNotFoundException") && cause.message.starts_with("tailrace.flink.")) {
      return {ErrorKind::kSetup,
              "The cluster lacks this release's tailrace-flink.jar. Put it in the lib folder of "
              "each of its machines, and restart them."};
    }
    if (const ErrorKind kind = KindOf(cause); kind != ErrorKind::kOther) return report(kind, cause);
  }
  if (trace.find("at org.apache.calcite.") == Text::npos)
    return report(ErrorKind::kOther, causes.back());
  return {ErrorKind::kUnsupported,
          fmt::format("Flink's planner has failed with {}: {}. Try the other "
                      "execution.runtime-mode, or first write an earlier step to a table.",
                      causes.back().type, Trim(causes.back().message))};
}

}  // namespace tailrace::remote
