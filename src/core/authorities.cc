#include "core/authorities.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

namespace tailrace {

std::optional<std::string> HostAuthorities() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the engine never changes the environment.
  if (const char* const named = std::getenv("SSL_CERT_FILE")) return named;
  constexpr std::array kPlaces{
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
      "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat and its kin
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
      "/etc/ssl/ca-bundle.pem",                             // SUSE
      "/etc/ssl/cert.pem",
  };
  for (const char* const place : kPlaces) {
    if (access(place, R_OK) == 0) return place;
  }
  return std::nullopt;
}

}  // namespace tailrace
