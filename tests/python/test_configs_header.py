"""`HologresConfigs` in C++ has each declared option, with its type and its choices."""

from pathlib import Path

from configs_header import configs_header

HEADER = Path(__file__).parents[2] / "include" / "tailrace" / "hologres_configs.h"


def test_the_header_is_what_the_declarations_give():
    assert HEADER.read_text() == configs_header()
