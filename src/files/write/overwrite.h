#pragma once

#include <string>

#include "files/options.h"

namespace tailrace::files {

/// The files that an overwrite of this folder removes. Throws if it holds anything but data files
/// and partitions, since a mistyped path must not cost a user other files.
Names FilesToReplace(const std::string& folder, FileFormat format);

}  // namespace tailrace::files
