#pragma once

#include <string>
#include <string_view>

// What the vendor's services sign requests and logins with.
namespace tailrace {

std::string HmacSha1(std::string_view key, std::string_view text);

/// The last part of a V4 credential's scope, after the day, the region and the product.
inline constexpr std::string_view kV4Terminator = "aliyun_v4_request";

/// `day` is as "20260428", in UTC.
std::string DeriveV4Key(std::string_view secret, std::string_view day, std::string_view region,
                        std::string_view product);

}  // namespace tailrace
