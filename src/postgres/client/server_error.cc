#include "postgres/client/server_error.h"

#include <array>
#include <optional>
#include <regex>
#include <span>
#include <utility>

#include "core/bytes.h"
#include "core/fail.h"
#include "core/text.h"

namespace tailrace::postgres {
namespace {

using Rule = std::pair<std::string_view, ErrorKind>;

/// By SQLSTATE or its class; the first match wins.
constexpr auto kKindByCode = std::to_array<Rule>({
    {"08", ErrorKind::kConnectionFailed},
    {"0A", ErrorKind::kUnsupported},
    {"25P03", ErrorKind::kConnectionFailed},  // The session was ended for idling.
    {"28", ErrorKind::kAuthentication},
    {"3D", ErrorKind::kNotFound},
    {"3F", ErrorKind::kNotFound},
    {"40", ErrorKind::kConnectionFailed},  // A deadlock, or a conflict with a standby's recovery.
    {"42501", ErrorKind::kPermissionDenied},
    {"42703", ErrorKind::kSchema},
    {"42704", ErrorKind::kNotFound},
    {"42P01", ErrorKind::kNotFound},
    {"53000", ErrorKind::kConnectionFailed},  // Hologres is busy.
    {"53300", ErrorKind::kConnectionFailed},  // Too many connections.
    {"53400", ErrorKind::kSetup},
    {"55P03", ErrorKind::kTimedOut},  // The role's lock_timeout.
    {"55", ErrorKind::kSetup},
    {"57P04", ErrorKind::kNotFound},  // The database was dropped.
    {"57P", ErrorKind::kConnectionFailed},
    {"72", ErrorKind::kContinuity},  // The snapshot is too old.
});

/// These come before the SQLSTATE, which for most of Hologres's errors says nothing.
constexpr auto kKindByMessage = std::to_array<Rule>({
    {"too many wal senders", ErrorKind::kSetup},
    {"exceeds max_wal_senders", ErrorKind::kSetup},
    {"Invalid expire_time", ErrorKind::kConnectionFailed},
    {"kConnectError", ErrorKind::kConnectionFailed},
    {"ERPC_ERROR_CONNECTION_CLOSED", ErrorKind::kConnectionFailed},
    {"This connection has been closed", ErrorKind::kConnectionFailed},
    {"Connection refused", ErrorKind::kConnectionFailed},
    {"not allowed in readonly mode", ErrorKind::kConnectionFailed},
    {"Resource busy", ErrorKind::kConnectionFailed},
    {"Fail to fetch table group meta", ErrorKind::kConnectionFailed},
    {"not allowed in recovering state", ErrorKind::kConnectionFailed},
    {"workers or shards are unhealthy", ErrorKind::kConnectionFailed},
    {"too many clients already", ErrorKind::kConnectionFailed},
    {"remaining connection slots are reserved", ErrorKind::kConnectionFailed},
    {"Invalid table id", ErrorKind::kConnectionFailed},
    {"Refresh meta timeout", ErrorKind::kConnectionFailed},
    {"mismatches the version of the table", ErrorKind::kConnectionFailed},
    {"could not open relation with OID", ErrorKind::kConnectionFailed},
    {"replay not finished yet", ErrorKind::kConnectionFailed},
    {"query Table not found", ErrorKind::kConnectionFailed},
    {"Table not found, table id", ErrorKind::kConnectionFailed},
    {"Could not generate fixed plan", ErrorKind::kUnsupported},
});

/// For failures to connect that have no telling SQLSTATE: libpq's own, and all of PgBouncer's.
constexpr auto kKindByWords = std::to_array<Rule>({
    {"certificate", ErrorKind::kAuthentication},
    {"private key", ErrorKind::kAuthentication},
    {"Too many open files", ErrorKind::kSetup},
    {"unsupported startup parameter", ErrorKind::kSetup},
    {"no such database", ErrorKind::kNotFound},
    {"does not exist", ErrorKind::kNotFound},
    {"invalid ", ErrorKind::kSetup},
    {"not found", ErrorKind::kSetup},
    {"does not support SSL", ErrorKind::kSetup},
    {"SSL required", ErrorKind::kAuthentication},
    {"password", ErrorKind::kAuthentication},
    {"authentication", ErrorKind::kAuthentication},
    {"channel binding", ErrorKind::kAuthentication},
    {"no such user", ErrorKind::kAuthentication},
});

std::optional<ErrorKind> FindWords(std::span<const Rule> rules, std::string_view text) {
  for (const auto& [words, kind] : rules) {
    if (text.find(words) != std::string_view::npos) return kind;
  }
  return std::nullopt;
}

/// A bad value, a broken constraint, a trigger's objection or a value past the server's limits.
bool IsAboutRow(std::string_view code) {
  constexpr auto kClasses =
      std::to_array<std::string_view>({"21", "22", "23", "27", "44", "54", "P0"});
  return Contains(kClasses, code.substr(0, 2));
}

ErrorKind KindOf(std::string_view code, std::string_view message) {
  if (IsAboutRow(code)) return ErrorKind::kData;  // Its message may quote any words.
  if (const auto kind = FindWords(kKindByMessage, message)) return *kind;
  for (const auto& [prefix, kind] : kKindByCode) {
    if (code.starts_with(prefix)) return kind;
  }
  return ErrorKind::kOther;
}

/// On one line, and ending as a sentence does.
std::string AsSentence(std::string_view text) {
  std::string sentence = ReplaceAll(ReplaceAll(Trim(text), "\n\t", ". "), "\n", "; ");
  if (!sentence.empty() && !Contains(std::string_view(".?!"), sentence.back())) sentence += '.';
  return sentence;
}

std::string Compose(std::string_view code, std::string_view message, std::string_view detail,
                    std::string_view hint) {
  Names sentences{fmt::format("The server reported: {} (SQLSTATE {}).", message, code),
                  AsSentence(detail), AsSentence(hint)};
  std::erase(sentences, "");
  return Join(sentences, " ");
}

}  // namespace

ServerError::ServerError(std::string_view code, std::string_view message, std::string_view detail,
                         std::string_view hint, Culprit culprit)
    : Error(KindOf(code, message), Compose(code, message, detail, hint)),
      code_(code),
      culprit_(std::move(culprit)) {}

ServerError ServerError::Parse(std::string_view body) {
  std::string_view code, message, detail, hint;  // NOLINT(readability-isolate-declaration)
  ByteReader fields(body);
  while (const char field = fields.Read<char>()) {
    const std::string_view text = fields.ReadString();
    if (field == 'C') code = text;
    if (field == 'M') message = text;
    if (field == 'D') detail = text;
    if (field == 'H') hint = text;
  }
  return {code, message, detail, hint};
}

Error ConnectError(std::string_view account) {
  static const std::regex kCode(R"(:  ([0-9A-Z]{5}): )");
  static const std::regex kLocation(R"(LOCATION:[^\n]*\n)");
  const std::string text = std::regex_replace(std::string(account), kLocation, "");
  std::smatch code;
  const bool has_code = std::regex_search(text, code, kCode) && code[1] != "08P01";
  return {has_code ? KindOf(code.str(1), text.substr(code.position()))
                   : FindWords(kKindByWords, text).value_or(ErrorKind::kConnectionFailed),
          "Cannot connect: " + AsSentence(std::regex_replace(text, kCode, ": "))};
}

void FailConnectionLost(std::string_view cause) {
  Fail(ErrorKind::kConnectionFailed, "The connection to the server was lost: {}",
       AsSentence(cause.substr(0, cause.find('\n'))));
}

}  // namespace tailrace::postgres
