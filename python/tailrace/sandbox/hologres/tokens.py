"""Splits SQL into tokens and statements, so that rewriting never touches strings or comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tailrace.sandbox.hologres.wire import ServerError

_TOKEN = re.compile(
    r"""
      (?P<space>    \s+ | --[^\n\r]* )
    | (?P<comment>  /\* )
    | (?P<string>   [eE]'(?:[^'\\]++|\\.|'')*+' | '(?:[^']++|'')*+'
                  | (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag) )
    | (?P<quoted>   "(?:[^"]++|"")*+" )
    | (?P<word>     [A-Za-z_\x80-\U0010ffff] [\w$\x80-\U0010ffff]* )
    | (?P<number>   \$?\d+(?:\.\d*)? )
    | (?P<symbol>   . )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str
    text: str
    start: int = 0
    depth: int = 0
    """How many parentheses are open. A parenthesis counts as outside itself."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """What to compare with a keyword or a symbol."""
        return self.text.lower() if self.kind in ("word", "symbol") else ""

    @property
    def name(self) -> str:
        """The identifier that the token spells, if it is one."""
        return self.value if self.kind in ("word", "quoted") else ""

    @property
    def value(self) -> str:
        """What the token means as the value of an option."""
        if self.kind not in ("string", "quoted"):
            return self.text.lower()
        if self.text.startswith("$"):
            tag_size = self.text.index("$", 1) + 1
            return self.text[tag_size:-tag_size]
        quote = self.text[-1]
        return self.text[self.text.index(quote) + 1 : -1].replace(quote * 2, quote)


_NOTHING = Token("end", "", depth=-1)


class Sql:
    """One statement, and the edits made to it so far. Edits do not move its tokens."""

    def __init__(self, source: str, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.names = {token.name for token in tokens}
        self._source = source
        self._edits: list[tuple[int, int, str]] = []

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> Token:
        """A token; beyond either end, one that matches nothing."""
        return self.tokens[index] if 0 <= index < len(self.tokens) else _NOTHING

    def has(self, phrase: str, at: int = 0) -> bool:
        return all(self[index].key == key for index, key in enumerate(phrase.split(), at))

    def find(self, phrase: str, start: int = 0, depth: int | None = None) -> int | None:
        for index in range(start, len(self)):
            if depth in (None, self.tokens[index].depth) and self.has(phrase, index):
                return index
        return None

    def closing(self, opening: int) -> int:
        index = self.find(")", opening, self[opening].depth)
        if index is None:
            raise ServerError("42601", "syntax error at end of input")
        return index

    def items(self, opening: int) -> list[list[Token]]:
        """The comma-separated items in a pair of parentheses."""
        items: list[list[Token]] = [[]]
        for token in self.tokens[opening + 1 : self.closing(opening)]:
            if token.key == "," and token.depth == self[opening].depth + 1:
                items.append([])
            else:
                items[-1].append(token)
        if not all(items):
            raise ServerError("42601", "syntax error in a list")
        return items

    def end_of_name(self, start: int) -> int:
        """The last token of a name that may have a schema."""
        while self[start + 1].key == ".":
            start += 2
        return min(start, len(self) - 1)

    def replace(self, first: int, last: int, text: str) -> None:
        self._edits.append((self[first].start, self[last].end, text))

    def text(self, first: int = 0, last: int | None = None) -> str:
        """A range of tokens, with the edits that lie within it."""
        position, end = self[first].start, self[len(self) - 1 if last is None else last].end
        pieces: list[str] = []
        for start, stop, replacement in sorted(self._edits):
            if position <= start and stop <= end:
                pieces += self._source[position:start], replacement
                position = stop
        return "".join([*pieces, self._source[position:end]])


def split(source: str) -> list[Sql]:
    statements: list[list[Token]] = [[]]
    for token in _tokens(source):
        if token.text == ";" and token.depth == 0:
            statements.append([])
        else:
            statements[-1].append(token)
    return [Sql(source, tokens) for tokens in statements if tokens]


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """A literal that means the same whatever `standard_conforming_strings` says."""
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _tokens(source: str) -> Iterator[Token]:
    position = depth = 0
    while match := _TOKEN.match(source, position):
        kind, text = str(match.lastgroup), match.group()
        if kind == "comment":
            position = _end_of_comment(source, position)
            continue
        if kind != "space":
            depth -= text == ")"
            yield Token(kind, text, position, depth)
            depth += text == "("
        position = match.end()


def _end_of_comment(source: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source, start):
        depth += 1 if mark.group() == "/*" else -1
        if depth == 0:
            return mark.end()
    raise ServerError("42601", "unterminated /* comment")
