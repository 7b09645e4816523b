#include "connector/declaration.h"

#include "core/secrets.h"

namespace tailrace {

void Declaration::AddDefaults(std::span<const OptionInfo> declared, const Names& left_unset) {
  for (const OptionInfo& option : declared) {
    if (option.fallback.empty() || Contains(left_unset, option.key)) continue;
    options.try_emplace(option.key, option.fallback);
  }
}

void Declaration::FindSecrets(const Names& keys) {
  for (const auto& [name, value] : options) {
    if (Contains(keys, name) && !value.empty() && !Secrets::IsReference(value))
      secrets.push_back(name);
  }
}

}  // namespace tailrace
