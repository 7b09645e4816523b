#include "hologres/declaration.h"

#include "postgres/client/login.h"

namespace tailrace::hologres {

Declaration DeclareTable(const Options& given, std::span<const OptionInfo> declared, Names key) {
  Declaration table{"hologres", given.at("tablename"), given, std::move(key)};
  const auto uri = given.find("uri");
  Names left_unset;
  if (uri != given.end()) left_unset = {"connection.ssl.mode", "lookup.filter-push-down.enabled"};
  if (table.key.empty()) left_unset.emplace_back("source.binlog.change-log-mode");
  table.AddDefaults(declared, left_unset);
  table.FindSecrets({"password", "connection.sts.token"});
  if (uri != given.end() && postgres::HoldsSecret(uri->second)) table.secrets.emplace_back("uri");
  return table;
}

}  // namespace tailrace::hologres
