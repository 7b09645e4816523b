"""Prints include/tailrace/hologres_configs.h from the engine's declarations."""

import re

from tailrace import _native

HEADER = """\
// Printed from the options' declarations by scripts/support/configs_header.py.
// docs/options.md says what each key means.
#pragma once

#include <cstdint>
#include <string>

#include "tailrace/configuration.h"

// clang-format off
namespace tailrace {{

{enums}

struct HologresConfigs {{
{options}
}};

}}  // namespace tailrace
// clang-format on
"""

# Where the vendor's name is not the Python keyword, or the keyword says too little.
NAMES = {"tablename": "TABLE", "dbname": "DATABASE", "sink.parallelism": "SINK_PARALLELISM"}
ENUMS = {"BINLOG_STARTUP_MODE": "StartupMode", "CACHE": "CachePolicy"}
WIDTH = 100


def _words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z0-9]+", text)


def _camel_case(text: str) -> str:
    return "".join(word.capitalize() for word in _words(text))


def _name(option: _native.OptionInfo) -> str:
    short_key = re.sub(r"^(source|sink)\.|\.enabled$", "", option.key)
    return NAMES.get(option.key, "_".join(_words(option.keyword or short_key)).upper())


def _plain_type(option: _native.OptionInfo) -> str | None:
    if option.values.startswith("integers"):
        return "int64_t"
    return {"text": "std::string", "true, false": "bool"}.get(option.values)


def _enum(name: str, choices: str) -> str:
    # Their order is the declaration's, by which Configuration spells them.
    members = ", ".join(f"k{_camel_case(choice)}" for choice in choices.split(", "))
    line = f"enum class {name} : uint8_t {{ {members} }};"
    return line if len(line) <= WIDTH else f"enum class {name} : uint8_t {{\n  {members}\n}};"


def configs_header() -> str:
    declared = [*_native.read_hologres_options(), *_native.write_hologres_options()]
    enums, options = [], []
    for option in {one.key: one for one in declared}.values():
        name, value_type = _name(option), _plain_type(option)
        if value_type is None:
            value_type = ENUMS.get(name, _camel_case(name))
            enums.append(_enum(value_type, option.values))
        head, tail = f"  static constexpr ConfigOption<{value_type}> {name}{{", f'"{option.key}"}};'
        options.append(head + tail if len(head + tail) <= WIDTH else f"{head}\n      {tail}")
    return HEADER.format(enums="\n".join(enums), options="\n".join(options))


if __name__ == "__main__":
    print(configs_header(), end="")
