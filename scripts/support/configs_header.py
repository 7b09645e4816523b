"""Writes `HologresConfigs`, for C++ and for Java, from the engine's declarations."""

import re
import textwrap
from pathlib import Path

from tailrace import _native

ROOT = Path(__file__).resolve().parents[2]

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

JAVA_CLASS = """\
package tailrace.flink.hologres;

import static org.apache.flink.configuration.ConfigOptions.key;

import org.apache.flink.configuration.ConfigOption;

/**
 * Printed from the options' declarations by scripts/support/configs_header.py. docs/options.md says
 * what each key means, and gives the default that the engine applies.
 */
public final class HologresConfigs {{
{options}

{enums}

  private HologresConfigs() {{}}
}}
"""

JAVA_HYPHENS = """;

    @Override
    public String toString() {
      return name().replace('_', '-');
    }"""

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


def _declared() -> list[_native.OptionInfo]:
    declared = [*_native.read_hologres_options(), *_native.write_hologres_options()]
    return list({one.key: one for one in declared}.values())


def _header() -> str:
    enums, options = [], []
    for option in _declared():
        name, value_type = _name(option), _plain_type(option)
        if value_type is None:
            value_type = ENUMS.get(name, _camel_case(name))
            enums.append(_enum(value_type, option.values))
        head, tail = f"  static constexpr ConfigOption<{value_type}> {name}{{", f'"{option.key}"}};'
        options.append(head + tail if len(head + tail) <= WIDTH else f"{head}\n      {tail}")
    return HEADER.format(enums="\n".join(enums), options="\n".join(options))


def _java_enum(name: str, choices: str) -> str:
    members = textwrap.indent(choices.upper().replace("-", "_").replace(", ", ",\n"), "    ")
    return f"  public enum {name} {{\n{members}{JAVA_HYPHENS if '-' in choices else ''}\n  }}"


def _java_class() -> str:
    enums, options = [], []
    for option in _declared():
        name = _name(option)
        if (plain := _plain_type(option)) is None:
            value_type = ENUMS.get(name, _camel_case(name))
            maker = f"enumType({value_type}.class)"
            enums.append(_java_enum(value_type, option.values))
        else:
            number = "Long" if name.endswith(("_MS", "_BYTE_SIZE")) else "Integer"
            value_type = {"std::string": "String", "bool": "Boolean"}.get(plain, number)
            maker = f"{value_type.lower().removesuffix('eger')}Type()"
        calls = [f'key("{option.key}")', f".{maker}", ".noDefaultValue();"]
        value = ("" if len("".join(calls)) <= WIDTH - 6 else "\n          ").join(calls)
        options.append(f"  public static final ConfigOption<{value_type}> {name} =\n      {value}")
    return JAVA_CLASS.format(enums="\n\n".join(enums), options="\n".join(options))


def files() -> dict[Path, str]:
    return {
        ROOT / "include/tailrace/hologres_configs.h": _header(),
        ROOT / "flink/src/main/java/tailrace/flink/hologres/HologresConfigs.java": _java_class(),
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
