"""One pass over a text, which tells the rules that cannot apply to it from those that may."""

from typing import NamedTuple

from hardwon.privacy.secret_names import FOREIGN_NAMES

_LETTERS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
_ASCII = bytes(range(128))


class Scan(NamedTuple):
    text: str
    lowered: str
    words: set[bytes]
    vocabulary: str
    """Each word once, which makes it a much shorter text to search."""
    foreign_names: list[str]


def scan(text: str) -> Scan:
    lowered = text.replace("\u0130", "I").lower()  # the one letter whose lower case is longer
    words = set(_words(lowered))
    vocabulary = b" ".join(words).decode()
    names = [name for name, part in _IN_ASCII if part in vocabulary]
    if not lowered.isascii():
        rest = _beyond_ascii(lowered)
        names += [name for name, part in _IN_OTHER_LETTERS if part in rest]
    return Scan(text, lowered, words, vocabulary, [name for name in names if name in lowered])


def _words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_LETTERS).split()


def _beyond_ascii(text: str) -> str:
    return text.encode(errors="replace").translate(None, _ASCII).decode()


_IN_ASCII = [(name, max(_words(name), key=len).decode()) for name in FOREIGN_NAMES if name.isascii()]
_IN_OTHER_LETTERS = [(name, _beyond_ascii(name)) for name in FOREIGN_NAMES if not name.isascii()]
