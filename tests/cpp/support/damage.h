#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tailrace::test {

std::string FromHex(std::string_view hex);

/// Feeds `read` every truncation of `bytes`. It may return, or throw an `Error` that blames them.
void Truncate(const std::string& bytes, const std::function<void(std::string_view)>& read);
/// The same, and then corruptions, which are the same in every run.
void Damage(const std::string& bytes, const std::function<void(std::string_view)>& read,
            int corruptions = 200);

}  // namespace tailrace::test
