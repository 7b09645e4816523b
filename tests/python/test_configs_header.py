"""`HologresConfigs` has each declared option, with its type and its choices."""

from configs_header import files


def test_the_files_are_what_the_declarations_give():
    for path, text in files().items():
        assert path.read_text() == text
