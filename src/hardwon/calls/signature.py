"""What makes two errors the same error."""

import re
from dataclasses import dataclass

from hardwon.calls.headline import headline
from hardwon.ids import digest
from hardwon.privacy.lexicon import is_common
from hardwon.privacy.origins import Privacy
from hardwon.privacy.quotation import PLACEHOLDER, quote
from hardwon.privacy.speech import UNSPACED
from hardwon.traces.call import Call

# What an error is about: a quoted word, its last word after a colon, or the program that was not found.
_NAMED = re.compile(r"(?<!\w)'([^']*)'(?!\w)|(?:(?<=: )|(?<= named ))([\w.]+)$|^([\w./-]+)(?=: (?:command )?not found)")
_WORDS_IN_A_VALUE = 4


@dataclass(frozen=True)
class ErrorSignature:
    quotation: str
    key: str
    """Equal for errors of one tool that differ only in private values."""
    shape: str
    """Equal also for errors that differ in the table, column or module that they name."""
    names: tuple[str, ...]


def error_signature(
    output: str, call: Call, privacy: Privacy, operands: frozenset[str] = frozenset()
) -> ErrorSignature:
    quotation = quote(headline(output), call, privacy, operands | call.operands)
    # A status or a bare "not found" says little without the route or the program that gave it.
    where = call.action if call.language == "http" or (call.language == "shell" and not quotation) else ""
    names = tuple(name for groups in _NAMED.findall(quotation) for name in groups if name and " " not in name)
    shape = [word for word in _words(_NAMED.sub(" ", quotation)) if is_common(word) or not word.isascii()]
    return ErrorSignature(quotation, digest(call.tool, where, wording(quotation)), digest(call.tool, shape), names)


def wording(quotation: str) -> str:
    """A quotation's words, without its placeholders and punctuation."""
    return " ".join(_words(quotation))


def _words(quotation: str) -> list[str]:
    return re.findall(r"\w+", PLACEHOLDER.sub(" ", quotation).lower())


def fits(quotation: str, line: str) -> bool:
    """Whether an error's line is this quotation with its placeholders filled in."""
    text, at = f" {_spaced_wording(line)} ", 0
    parts = [_spaced_wording(part) for part in PLACEHOLDER.split(quotation)]
    for part in filter(None, parts):
        if (at := text.find(f" {part} ", at)) < 0:
            return False
        at += len(part) + 1
    fixed = sum(len(part.split()) for part in parts)
    return fixed >= 2 and len(text.split()) <= fixed + _WORDS_IN_A_VALUE * (len(parts) - 1)


def _spaced_wording(text: str) -> str:
    return wording(re.sub(UNSPACED, r" \g<0> ", text))
