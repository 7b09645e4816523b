#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/secrets.h"

namespace tailrace::postgres {

/// libpq's connection parameters.
using Parameters = std::map<std::string, std::string>;

struct ResolvedLogin {
  Parameters parameters;
  /// What libpq will take from the `PG*` variables for the parameters that are not given.
  Parameters environment;
  /// To conceal in what the server or libpq says of this login.
  Secrets secrets;
};

/// True if a libpq URI or connection string spells out a password or another secret.
bool HoldsSecret(const std::string& uri);

/// Where and as whom to connect. Any part may refer to a secret.
struct Login {
  /// A libpq URI or connection string.
  std::optional<std::string> uri;
  /// "host" or "host:port".
  std::optional<std::string> endpoint;
  /// These win over the two above.
  Parameters parameters;
  /// Applied in order to each resolved login.
  std::vector<std::function<void(ResolvedLogin&)>> adjustments;

  /// Throws if the URI or endpoint is malformed. Looks up no secret.
  void Validate() const;
  /// Reads the secrets and libpq's environment as they are now.
  ResolvedLogin Resolve() const;
  /// Fit to be stored: it keeps references to secrets, and names the server even where the
  /// environment did. It has no adjustments.
  Login WithoutSecrets() const;
};

}  // namespace tailrace::postgres
