#pragma once

#include <memory>
#include <string_view>

namespace arrow {
class Buffer;
}

namespace tailrace::hologres {

/// A big-endian 32-bit size, then one raw LZ4 block. Throws if it is damaged or over 1 GB.
std::shared_ptr<arrow::Buffer> UnpackLz4(std::string_view bytes);

}  // namespace tailrace::hologres
