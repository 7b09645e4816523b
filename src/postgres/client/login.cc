#include "postgres/client/login.h"

#include <libpq-fe.h>

#include <memory>
#include <regex>

#include "core/authorities.h"
#include "core/fail.h"
#include "core/text.h"

namespace tailrace::postgres {
namespace {

using ParsedOptions = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

Parameters ToParameters(const ParsedOptions& options) {
  Parameters parameters;
  for (const auto* option = options.get(); option && option->keyword; ++option) {
    if (option->val) parameters[option->keyword] = option->val;
  }
  return parameters;
}

bool RefersToSecret(std::string_view text) { return text.find("${") != std::string_view::npos; }

Parameters ParseUri(const std::string& uri) {
  const ParsedOptions parsed(PQconninfoParse(uri.c_str(), nullptr), PQconninfoFree);
  Parameters parameters = ToParameters(parsed);
  // An unescaped '@' or '/' spills the password into these, which messages quote.
  const auto host = parameters.find("host");
  const auto port = parameters.find("port");
  const bool is_uri = uri.starts_with("postgres://") || uri.starts_with("postgresql://");
  const bool spilled =
      (is_uri && std::ranges::count(uri.substr(0, uri.find('?')), '@') > 1) ||
      (host != parameters.end() && host->second.find('@', 1) != std::string::npos) ||
      (port != parameters.end() && !RefersToSecret(port->second) &&
       port->second.find_first_not_of("0123456789, ") != std::string::npos);
  if (!parsed || spilled) {
    // libpq's own message would quote the URI.
    Fail(ErrorKind::kInvalidArgument,
         "The uri is malformed or has an unknown parameter. Write "
         "postgresql://user:password@host:port/database, and percent-encode any of @ : / ? # % in "
         "the password. Check the names after a '?' too.");
  }
  return parameters;
}

Parameters ParseEndpoint(std::string_view endpoint) {
  static const std::regex kHostAndPort(R"((?:\[([^\]]+)\]|([^:/@\s]+))(?::(\d{1,5}))?/?)");
  constexpr size_t kMaxLength = 300;
  constexpr int kMaxPort = 65'535;
  const std::string text(Trim(endpoint));
  std::smatch match;
  if (text.size() > kMaxLength || !std::regex_match(text, match, kHostAndPort) ||
      (match[3].matched && std::stoi(match[3]) > kMaxPort)) {
    Fail(
        ErrorKind::kInvalidArgument,
        "The endpoint must be host:port, with no scheme, user or path. read_postgres takes a URI.");
  }
  return {{"host", match[1].str() + match[2].str()},
          {"port", match[3].matched ? match[3].str() : "5432"}};
}

bool IsSecret(const Parameters::value_type& parameter) {
  const auto& [name, value] = parameter;
  const bool is_secret = name.ends_with("password") || name.ends_with("_secret") ||
                         (name.starts_with("scram_") && name.ends_with("_key"));
  return is_secret && !Secrets::IsReference(value);
}

/// `sslrootcert=system`, as libpq has it from version 16. An older one would look for a file of
/// that name, and one that came in a wheel for the authorities of the machine that built it.
void TrustHostIfAsked(ResolvedLogin& login) {
  Parameters all = login.parameters;
  all.insert(login.environment.begin(), login.environment.end());
  if (all["sslrootcert"] != "system") return;
  // A public authority vouches for anyone, so only the host's name makes the check worth anything.
  if (login.parameters.try_emplace("sslmode", "verify-full").first->second != "verify-full") {
    Fail(ErrorKind::kInvalidArgument, "The root certificate 'system' needs the mode verify-full.");
  }
  const auto authorities = HostAuthorities();
  if (!authorities) {
    Fail(ErrorKind::kSetup,
         "This machine has no file of certificate authorities. Install ca-certificates, or name "
         "one in SSL_CERT_FILE.");
  }
  login.parameters["sslrootcert"] = *authorities;
}

}  // namespace

bool HoldsSecret(const std::string& uri) {
  return !Secrets::IsReference(uri) &&
         std::ranges::any_of(ParseUri(std::string(Trim(uri))), IsSecret);
}

void Login::Validate() const {
  if (uri && !Secrets::IsReference(*uri)) ParseUri(std::string(Trim(*uri)));
  if (endpoint && !RefersToSecret(*endpoint)) ParseEndpoint(*endpoint);
}

ResolvedLogin Login::Resolve() const {
  ResolvedLogin login;
  const auto add = [&](const Parameters& weaker) {
    login.parameters.insert(weaker.begin(), weaker.end());
  };
  // Values are resolved one by one, so that no secret is ever read as URI syntax.
  const auto resolve = [&](Parameters unresolved) {
    for (auto& [name, value] : unresolved) value = login.secrets.Resolve(value);
    return unresolved;
  };
  add(resolve(parameters));
  if (endpoint) add(ParseEndpoint(login.secrets.Resolve(*endpoint)));
  if (uri && Secrets::IsReference(*uri)) {
    add(ParseUri(std::string(Trim(login.secrets.Resolve(*uri)))));
  } else if (uri) {
    add(resolve(ParseUri(std::string(Trim(*uri)))));
  }
  // tailrace reads COPY data from the socket itself, in UTF-8, in the clear or through TLS.
  login.parameters["client_encoding"] = "UTF8";
  if (login.parameters["gssencmode"] == "require") {
    Fail(ErrorKind::kUnsupported, "gssencmode=require is not supported; use sslmode instead.");
  }
  login.parameters["gssencmode"] = "disable";
  // Notice a dead peer within about a minute, and not after the kernel's two hours.
  add({{"fallback_application_name", "tailrace"},
       {"keepalives_idle", "30"},
       {"keepalives_interval", "10"},
       {"keepalives_count", "3"},
       {"tcp_user_timeout", "60000"}});
  login.environment = ToParameters({PQconndefaults(), PQconninfoFree});
  TrustHostIfAsked(login);
  for (const auto& adjust : adjustments) adjust(login);
  return login;
}

Login Login::WithoutSecrets() const {
  Login safe{std::nullopt, endpoint, parameters, {}};
  if (uri && Secrets::IsReference(*uri)) {
    safe.uri = uri;
  } else if (uri) {
    Parameters given = ParseUri(std::string(Trim(*uri)));
    if (endpoint)
      std::erase_if(given, [](auto& one) { return one.first == "host" || one.first == "port"; });
    safe.parameters.merge(given);
  }
  std::erase_if(safe.parameters, IsSecret);
  const ResolvedLogin now = Resolve();
  if (now.parameters.contains("service")) return safe;  // Its file wins over the environment.
  for (const char* name : {"host", "hostaddr", "port", "dbname", "user"}) {
    if (!now.parameters.contains(name) && now.environment.contains(name))
      safe.parameters[name] = now.environment.at(name);
  }
  return safe;
}

}  // namespace tailrace::postgres
