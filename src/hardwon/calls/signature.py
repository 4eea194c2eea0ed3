"""What makes two errors the same error."""

import re
from dataclasses import dataclass, replace

from hardwon.calls.headline import headline
from hardwon.ids import digest
from hardwon.privacy.lexicon import UNSPACED, is_common
from hardwon.privacy.orders import before_orders
from hardwon.privacy.origins import Privacy, has_id_shape
from hardwon.privacy.quotation import PLACEHOLDER, Quotation, merge_placeholders, quote, shortened, without_markup
from hardwon.privacy.sealing import Seal
from hardwon.traces.call import Call

# What an error is about: a quoted word, its last word after a colon, or the program that was not found.
_NAMED = re.compile(r"(?<!\w)'([^']*)'(?!\w)|(?:(?<=: )|(?<= named ))([\w.]+)$|^([\w./-]+)(?=: (?:command )?not found)")
_WORDS_IN_A_VALUE = 4
_PIECE = re.compile(
    r"(?P<url>\bhttps?://[^\s']*[^\s'.,:;)])|(?P<path>(?<![\w/])(?:[A-Z]:\\|~?\.{0,2}/|[\w.-]+/)[^\s':,()]*\w"
    r"|^[\w.-]+\.\w{1,6}(?=[:(]\d))"
    r"|(?P<kept>\[\w+(?: \d+)?\]|HTTP \d{3}|(?<![\w-])--?[A-Za-z][\w-]*)|\w+(?:[.@+-]\w+)*"
)


@dataclass(frozen=True)
class ErrorSignature:
    line: str
    """The line that says what went wrong, as it was printed. It is not fit for a card."""
    quotation: str
    key: str
    """Equal for errors of one tool that differ only in private values."""
    shape: str
    """Equal also for errors that differ in the table, column or module that they name."""
    names: tuple[str, ...]
    tool: str
    unread: tuple[str, ...] = ()
    sealed: Seal | None = None
    """The words that the quotation withholds until independent tasks have shown them."""

    def at(self, place: str) -> "ErrorSignature":
        return replace(self, key=_key(self.tool, place, self.quotation, self.unread))

    def is_quoted_as(self, quotation: str) -> bool:
        """A card may show words that one task alone may not."""
        return wording(quotation) == wording(self.quotation) or bool(self.sealed and fits(quotation, self.line))


def error_signature(
    output: str, call: Call, privacy: Privacy, operands: frozenset[str] = frozenset(), *, trusted: bool = False
) -> ErrorSignature:
    line = headline(output)
    quotation, unread, sealed = (
        Quotation(_quote_in_trust(line, call, privacy, operands))
        if trusted
        else quote(line, call, privacy, operands | call.operands)
    )
    names = tuple(name for groups in _NAMED.findall(quotation) for name in groups if name and " " not in name)
    shape = [word for word in _words(_NAMED.sub(" ", quotation)) if is_common(word) or not word.isascii()]
    key = _key(call.tool, "", quotation, unread)
    return ErrorSignature(line, quotation, key, digest(call.tool, shape, *unread), names, call.tool, unread, sealed)


def _key(tool: str, place: str, quotation: str, unread: tuple[str, ...]) -> str:
    return digest(tool, place, wording(quotation), *unread)


def _quote_in_trust(line: str, call: Call, privacy: Privacy, operands: frozenset[str]) -> str:
    """Identifiers stay. What differs from one task to the next goes, so that one mistake is one error."""

    def masked(match: re.Match[str]) -> str:
        piece = match[0]
        if match["kept"] or piece in call.action.split():
            return piece
        if match["url"] or match["path"]:
            return "<url>" if match["url"] else "<path>"
        if has_id_shape(piece):
            return "<email>" if "@" in piece and piece[-1].isalpha() else "<n>" if piece[0].isdigit() else "<id>"
        if privacy.is_personal(piece):
            return "<name>"
        is_the_tasks = not piece.isalpha() if piece in call.operands else piece in operands and not is_common(piece)
        return "<value>" if is_the_tasks and piece.lower() not in call.names else piece

    return shortened(merge_placeholders(_PIECE.sub(masked, without_markup(before_orders(line)))))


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
