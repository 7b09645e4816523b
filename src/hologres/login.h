#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "postgres/client/login.h"

// What Hologres adds to a login. Each function adjusts one that has just been resolved.
namespace tailrace::hologres {

/// `day` is the date in UTC, as "20260101".
std::string AkV4Password(std::string_view secret, std::string_view day, std::string_view region);
std::optional<std::string> RegionOfHost(const std::string& host);

void SignWithAkV4(std::optional<std::string> region, postgres::ResolvedLogin& login);
/// `token` may refer to a secret.
void AddStsToken(const std::string& token, postgres::ResolvedLogin& login);
/// Turns "db/group" into "db@group".
void RespellComputeGroup(postgres::ResolvedLogin& login);
void MakeFixed(postgres::ResolvedLogin& login);
/// Keeps the host's name, against which a certificate is checked.
void MakeDirect(const std::string& address, const std::string& port,
                postgres::ResolvedLogin& login);

}  // namespace tailrace::hologres
