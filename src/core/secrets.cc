#include "core/secrets.h"

#include <absl/strings/str_replace.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "core/fail.h"
#include "core/text.h"

namespace tailrace {
namespace {

constexpr std::string_view kOpening = "${secret_values.";

std::string LookUp(const std::string& name) {
  const std::string variable = "TAILRACE_SECRET_" + AsciiUpper(name);
  // NOLINTBEGIN(concurrency-mt-unsafe): the engine never changes the environment.
  if (const char* value = std::getenv(variable.c_str())) return value;
  const char* folder = std::getenv("TAILRACE_SECRETS_DIR");
  // NOLINTEND(concurrency-mt-unsafe)
  if (folder != nullptr && !Contains(name, '/')) {
    const auto path = std::filesystem::path(folder) / name;
    std::error_code unreadable;
    if (std::ifstream file(path); file && !std::filesystem::is_directory(path, unreadable)) {
      std::string value(std::istreambuf_iterator<char>(file), {});
      // Editors add a byte-order mark and a final line break.
      if (value.starts_with("\xEF\xBB\xBF")) value.erase(0, 3);
      return value.erase(value.find_last_not_of("\r\n") + 1);
    }
  }
  Fail(ErrorKind::kAuthentication,
       "The secret '{}' is not set. Set the variable {}, or put a readable file named {} in the "
       "folder that TAILRACE_SECRETS_DIR names.",
       name, variable, name);
}

}  // namespace

bool Secrets::IsReference(std::string_view text) {
  return text.starts_with(kOpening) && text.find('}') == text.size() - 1;
}

std::string Secrets::Resolve(std::string_view text) {
  const size_t begin = text.find(kOpening);
  const size_t end = text.find('}', begin);
  if (end == std::string_view::npos) return std::string(text);
  const std::string_view reference = text.substr(begin, end + 1 - begin);
  const std::string name(reference.substr(kOpening.size(), end - begin - kOpening.size()));
  const std::string value = LookUp(name);
  if (Contains(value, '\0')) {
    Fail(ErrorKind::kAuthentication, "The secret '{}' holds a NUL character; save it as UTF-8.",
         name);
  }
  reference_by_value_[value] = reference;
  return std::string(text.substr(0, begin)) + value + Resolve(text.substr(end + 1));
}

std::string Secrets::Conceal(const std::string& message) const {
  // In one pass, longest match first, since one secret may be part of another.
  return absl::StrReplaceAll(message, reference_by_value_);
}

}  // namespace tailrace
