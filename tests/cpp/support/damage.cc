#include "support/damage.h"

#include <absl/strings/escaping.h>

#include <random>
#include <vector>

#include "support/checks.h"

namespace tailrace::test {
namespace {

void Attempt(const std::string& damaged, const std::function<void(std::string_view)>& read) {
  SCOPED_TRACE(absl::BytesToHexString(damaged));
  std::vector<char> exact(damaged.begin(), damaged.end());  // So that a sanitizer sees overruns.
  try {
    read({exact.empty() ? "" : exact.data(), exact.size()});
  } catch (const Error& error) {
    EXPECT_THAT(error.kind(), testing::AnyOf(ErrorKind::kData, ErrorKind::kOther)) << error.what();
  }
}

}  // namespace

std::string FromHex(std::string_view hex) { return absl::HexStringToBytes(std::string(hex)); }

void Truncate(const std::string& bytes, const std::function<void(std::string_view)>& read) {
  for (size_t size = 0; size < bytes.size() && !testing::Test::HasFailure(); ++size) {
    Attempt(bytes.substr(0, size), read);
  }
}

void Damage(const std::string& bytes, const std::function<void(std::string_view)>& read,
            int corruptions) {
  Truncate(bytes, read);
  std::mt19937 random(bytes.size());
  const std::string telling = FromHex("00017f80ff") + R"({}",\-.:09)";
  for (int round = 0; round < corruptions && !bytes.empty() && !testing::Test::HasFailure();
       ++round) {
    std::string damaged = bytes;
    for (int edits = 1 + (round % 3); edits > 0; --edits) {
      const char byte =
          random() % 2 == 0 ? static_cast<char>(random()) : telling[random() % telling.size()];
      const size_t position = random() % damaged.size();
      damaged.replace(position, random() % 4 == 0 ? 0 : 1, 1, byte);
    }
    Attempt(damaged, read);
  }
}

}  // namespace tailrace::test
