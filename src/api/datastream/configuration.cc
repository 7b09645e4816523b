#include "tailrace/configuration.h"

#include "core/fail.h"
#include "core/text.h"
#include "tailrace/readers.h"
#include "tailrace/writers.h"

namespace tailrace {

Configuration& Configuration::SetString(std::string_view key, std::string value) {
  options_.insert_or_assign(std::string(key), std::move(value));
  return *this;
}

Configuration& Configuration::SetChoice(std::string_view key, size_t position) {
  for (const auto& declared : {ReadHologresOptions(), WriteHologresOptions()}) {
    const auto option = std::ranges::find(declared, key, &OptionInfo::key);
    if (option == declared.end()) continue;
    const Names choices = SplitList(option->values, ',');
    if (position < choices.size()) return SetString(key, choices[position]);
  }
  Fail(ErrorKind::kInvalidArgument, "The option '{}' has no choice number {}.", key, position);
}

}  // namespace tailrace
