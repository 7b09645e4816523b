#include "hologres/login.h"

#include <absl/strings/escaping.h>
#include <absl/time/clock.h>

#include <regex>

#include "core/fail.h"
#include "core/signature.h"
#include "core/text.h"

namespace tailrace::hologres {
namespace {

void AddStartupOption(const std::string& option, postgres::ResolvedLogin& login) {
  std::string& options = login.parameters["options"];
  options +=
      (options.empty() ? "" : " ") + ReplaceAll(ReplaceAll(option, "\\", "\\\\"), " ", "\\ ");
}

}  // namespace

std::string AkV4Password(std::string_view secret, std::string_view day, std::string_view region) {
  return absl::Base64Escape(DeriveV4Key(secret, day, region, "hologres"));
}

std::optional<std::string> RegionOfHost(const std::string& host) {
  // The instance's name has three parts; the region's may have any number.
  static const std::regex kEndpoint(
      R"((?:[^-]+-){3}(.+?)(?:-internal|-vpc|-vpc-st)?\.hologres\.aliyuncs\.com)");
  std::smatch match;
  if (!std::regex_match(host, match, kEndpoint)) return std::nullopt;
  return match.str(1);
}

void SignWithAkV4(std::optional<std::string> region, postgres::ResolvedLogin& login) {
  postgres::Parameters& parameters = login.parameters;
  if (parameters["user"].starts_with("BASIC$")) return;
  if (!region) region = RegionOfHost(parameters["host"]);
  if (!region) {
    Fail(
        ErrorKind::kSetup,
        "An AKv4 login needs a region, and the endpoint names none. Set 'connection.akv4.region'.");
  }
  const std::string today = absl::FormatTime("%Y%m%d", absl::Now(), absl::UTCTimeZone());
  parameters["user"].insert(0, "akv4$");
  parameters["password"] =
      AkV4Password(parameters["password"], today, login.secrets.Resolve(*region));
}

void AddStsToken(const std::string& token, postgres::ResolvedLogin& login) {
  const std::string value(Trim(login.secrets.Resolve(token)));
  login.secrets.Add(value, "<token>");  // A server that does not know the option quotes it.
  AddStartupOption("sts_token=" + value, login);
}

void RespellComputeGroup(postgres::ResolvedLogin& login) {
  std::string& database = login.parameters["dbname"];
  if (const size_t slash = database.rfind('/'); slash != std::string::npos) database[slash] = '@';
}

void MakeFixed(postgres::ResolvedLogin& login) {
  std::string others = std::exchange(login.parameters["options"], "type=fixed");
  if (!others.empty()) login.parameters["options"] += ' ' + others;
}

void MakeDirect(const std::string& address, const std::string& port,
                postgres::ResolvedLogin& login) {
  login.parameters["hostaddr"] = address;
  login.parameters["port"] = port;
  // Only the gateway routes to a compute group.
  std::string& database = login.parameters["dbname"];
  database = database.substr(0, database.rfind('@'));
}

}  // namespace tailrace::hologres
