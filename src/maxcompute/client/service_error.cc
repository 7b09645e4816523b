#include "maxcompute/client/service_error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "core/log.h"
#include "core/text.h"

namespace tailrace::maxcompute {
namespace {

struct KnownCode {
  std::string_view code;
  ErrorKind kind;
  std::string_view remedy = {};
};

/// One for each of the two services, and one for a token or a date.
constexpr int kMaxNewSignatures = 3;

constexpr std::string_view kCheckKeys = "Check access_id, access_key and security_token.";
constexpr std::string_view kAskForRights =
    "The account needs Describe, and Download to read or Update to write.";

// Most of the Tunnel's statuses are undocumented, so the code decides first.
constexpr auto kKnownCodes = std::to_array<KnownCode>({
    {"InternalServerError", ErrorKind::kConnectionFailed},
    {"ServiceUnavailable", ErrorKind::kConnectionFailed},
    {"RequestTimeOut", ErrorKind::kConnectionFailed},
    {"CorruptedDataStream", ErrorKind::kConnectionFailed},
    {"DataUnderReplication", ErrorKind::kConnectionFailed},
    {"Unauthorized", ErrorKind::kAuthentication, kCheckKeys},
    {"SignatureNotMatch", ErrorKind::kAuthentication, kCheckKeys},
    {"AuthenticationRequestExpired", ErrorKind::kAuthentication, "Renew security_token."},
    {"RequestTimeTooSkewed", ErrorKind::kAuthentication, "Set this machine's clock."},
    {"NoPermission", ErrorKind::kPermissionDenied, kAskForRights},
    {"AccessDenied", ErrorKind::kPermissionDenied, kAskForRights},
    {"NoSuchProject", ErrorKind::kNotFound, "Check project, and the endpoint's region."},
    {"NoSuchTable", ErrorKind::kNotFound, "Check table_name and schema_name."},
    {"NoSuchPartition", ErrorKind::kNotFound},
    {"NoSuchObject", ErrorKind::kNotFound, "Check project, schema_name and table_name."},
    {"TableModified", ErrorKind::kContinuity},
    {"SchemaModified", ErrorKind::kSchema},
    {"InvalidColumnSpec", ErrorKind::kSchema},
    {"InvalidPartitionSpec", ErrorKind::kInvalidArgument},
    {"MissingPartitionSpec", ErrorKind::kInvalidArgument},
    {"MalformedDataStream", ErrorKind::kData},
    {"DataStoreError", ErrorKind::kOther},
    {"MethodNotAllowed", ErrorKind::kUnsupported},
});

/// Printable ASCII alone, since it may be a gateway's page in any encoding.
std::string Excerpt(std::string_view body) {
  std::string text(body.substr(0, 200));
  std::ranges::replace_if(text, [](char symbol) { return symbol < ' ' || symbol > '~'; }, ' ');
  return text;
}

}  // namespace

Refusal Refusal::Parse(int status, std::string_view body) {
  Refusal refusal{status};
  pugi::xml_document xml;
  if (const auto json = nlohmann::json::parse(body, nullptr, false); json.is_object()) {
    const auto field = [&](const char* name) {
      const nlohmann::json value = json.value(name, nlohmann::json(""));
      return value.is_string() ? value.get<std::string>() : value.dump();
    };
    refusal.code = field("Code");
    refusal.message = field("Message");
    refusal.hold = Milliseconds(std::clamp<int64_t>(
        ParseNumber<int64_t>(field("HoldClientMillis")).value_or(0), 0, 10'000));
  } else if (xml.load_buffer(body.data(), body.size())) {
    refusal.code = xml.child("Error").child_value("Code");
    refusal.message = xml.child("Error").child_value("Message");
  }
  if (refusal.code.empty() && refusal.message.empty()) refusal.message = Excerpt(body);
  return refusal;
}

bool Refusal::is_throttled() const {
  return status == 429 || Contains(Names{"FlowExceeded", "SlotExceeded", "QPSExceeded"}, code);
}

bool Refusal::has_lost_session() const {
  return Contains(Names{"StatusConflict", "NoSuchDownload", "NoSuchUpload", "DataVersionConflict",
                        "StreamSessionNotFound", "UpsertSessionNotFound"},
                  code);
}

bool Refusal::has_lost_data() const {
  return Contains(Names{"TableModified", "NoSuchPartition"}, code);
}

bool Refusal::wants_v2_signature() const {
  const auto says = [text = AsciiLower(message)](std::string_view words) {
    return text.find(words) != std::string::npos;
  };
  if (code == "InternalServerError")
    return says("need ak v3 support") || says("accesskey acl denied");
  if (code == "InvalidParameter") return says("odps-0410051");
  return (code == "Unauthorized" || code == "AuthorizationRequired") && says("invalid or missing");
}

ErrorKind Refusal::kind() const {
  const auto* const known = std::ranges::find(kKnownCodes, code, &KnownCode::code);
  if (known != kKnownCodes.end()) return known->kind;
  if (has_lost_session()) return ErrorKind::kContinuity;
  if (is_throttled() || status >= 500 || status == 408 || status == 308) {
    return ErrorKind::kConnectionFailed;
  }
  if (status == 401) return ErrorKind::kAuthentication;
  if (status == 403) return ErrorKind::kPermissionDenied;
  return status == 404 ? ErrorKind::kNotFound : ErrorKind::kOther;
}

std::string Refusal::Describe() const {
  std::string text = fmt::format("MaxCompute answered {}{}{}: {}", status, code.empty() ? "" : " ",
                                 code, Trim(message));
  if (!text.ends_with('.')) text += '.';
  const auto* const known = std::ranges::find(kKnownCodes, code, &KnownCode::code);
  if (known == kKnownCodes.end() || known->remedy.empty()) return text;
  return fmt::format("{} {}", text, known->remedy);
}

const Refusal& ServiceError::RefusalIn(const Error& error) {
  static const Refusal kNone;
  const auto* const refused = dynamic_cast<const ServiceError*>(&error);
  return refused ? *refused->refusal_ : kNone;
}

Duration Retrier::DelayAfter(const Error& failure) {
  const Refusal& refusal = ServiceError::RefusalIn(failure);
  if (refusal.is_throttled()) {
    throttled_delay_ =
        std::clamp<Duration>(2 * throttled_delay_, Milliseconds(125), std::chrono::seconds(64));
    backoff_.CountRetry();
    const Duration delay = std::max(throttled_delay_, refusal.hold);
    LogWarning(fmt::format("{} Retry in {:g} s.", failure.what(), InSeconds(delay)));
    return delay;
  }
  // The next request is signed with V2, or with a token that may have been replaced meanwhile. And
  // this one may have waited for long to be sent, behind a consumer that paused.
  const bool may_accept =
      refusal.wants_v2_signature() ||
      Contains(Names{"AuthenticationRequestExpired", "RequestTimeTooSkewed"}, refusal.code);
  if (may_accept && ++new_signatures_ <= kMaxNewSignatures) return {};
  if (!Backoff::MayPass(failure)) throw;
  return std::max(backoff_.DelayAfter(failure), refusal.hold);
}

}  // namespace tailrace::maxcompute
