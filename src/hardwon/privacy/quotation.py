"""Makes a tool's error fit for a card: short, free of private values, and unable to give orders."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hardwon.privacy.clauses import obliges
from hardwon.privacy.lexicon import is_common, words
from hardwon.privacy.masking import Masker
from hardwon.privacy.orders import before_orders
from hardwon.privacy.origins import Privacy, has_id_shape, leaves
from hardwon.privacy.sealing import Seal, seal, unseal
from hardwon.traces.call import Call

MAX_LENGTH = 120
PLACEHOLDER = re.compile(r"<[a-z]+>")

_SEALED = re.compile(r"<\?([a-z]+)>")
_MAX_SEALED = 24
_QUOTATION_MARK = re.compile(r'[\u00ab\u2039] ?| ?[\u00bb\u203a]|["`\u2018-\u201f\u300a-\u300f]')
_TAG = re.compile(r"<(?=/?[A-Za-z|?])([^<>]{0,40})>")
# The alias that a query gave its table, and the clause that it used a column in, are that query's own.
_ALIAS_OR_CLAUSE = re.compile(r"(?<=[' ])[A-Za-z]\w{0,2}\.(?=\w)|(?<=') in '[^']+'$")
_NAME_AND_SURNAME = re.compile(r"<name>(?:[ -][A-Z][a-z]+|'[A-Z]\w+)+")  # a surname may be any word
_REPEATED_PLACEHOLDER = re.compile(r"(<[a-z]+>)(?:,? ?\1)+|<(?:name|value)>(?: <(?:name|value)>)+")


class Quotation(NamedTuple):
    text: str
    """What may be said at first sight."""
    unread: tuple[str, ...] = ()
    """In a language that the lexicon lacks, the withheld wording, for a hash only. It keeps such errors apart."""
    sealed: Seal | None = None


def quote(line: str, call: Call, privacy: Privacy, operands: frozenset[str] = frozenset()) -> Quotation:
    """`operands` are further values that belong to the task, such as a branch that the run made."""
    text = without_markup(before_orders(line))
    if re.search(r"\bcolumn\b", text, re.I):
        text = _ALIAS_OR_CLAUSE.sub("", text)
    pieces = list(Masker(_without_values(text, call, privacy), call, privacy, operands).pieces())
    withheld = [n for n, piece in enumerate(pieces) if piece.withheld][: 0 if obliges(text) else _MAX_SEALED]
    form = "".join(f"<?{piece.shown[1:]}" if n in withheld else piece.shown for n, piece in enumerate(pieces))
    unread = [piece.tells_apart.lower() for piece in pieces if piece.tells_apart]
    sealed = seal(form, (pieces[n].withheld for n in withheld), privacy.ties, call.tool) if withheld else None
    return Quotation(_filled(form, ()), tuple(unread), sealed)


def corroborated(seals: Sequence[Seal], tool: str) -> str:
    """An error's commonest quotation, with the words that independent tasks have shown. Empty if there are none."""
    opened = zip(seals, unseal(seals, tool), strict=True)
    texts = Counter(_filled(sealed["form"], shown) for sealed, shown in opened if any(shown))
    return min(texts, key=lambda text: (-texts[text], len(PLACEHOLDER.findall(text)), text), default="")


def merge_placeholders(text: str) -> str:
    return _REPEATED_PLACEHOLDER.sub(lambda match: match[0][: match[0].index(">") + 1], text)


def _filled(form: str, shown: Iterable[str | None]) -> str:
    remaining = iter(shown)
    form = _NAME_AND_SURNAME.sub("<name>", form)
    return shortened(merge_placeholders(_SEALED.sub(lambda mark: next(remaining, None) or f"<{mark[1]}>", form)))


def without_markup(line: str) -> str:
    """Nothing is left that could close the quotation, or pass for a tag or a placeholder."""
    return _TAG.sub(r"(\1)", _QUOTATION_MARK.sub("'", "".join(filter(str.isprintable, line))))


def _without_values(text: str, call: Call, privacy: Privacy) -> str:
    """Strikes the values that the error repeats whole, be they of everyday words or of a script without spaces."""
    lowered = text.lower()
    echoed = [(key, value) for key, value in leaves(call.fields) if isinstance(value, str) and value.lower() in lowered]
    private = [value for key, value in echoed if _needs_striking(key, value, call, privacy)]
    private += [value for value in call.literals if len(value) > 1 and not is_common(value)]
    for value in sorted([*private, *privacy.phrases_in(text)], key=len, reverse=True):
        if value.lower() in lowered:
            text = re.sub(rf"(?<![A-Za-z0-9_<]){re.escape(value)}(?![A-Za-z0-9_>])", "<value>", text, flags=re.I)
    return text


def _needs_striking(key: str, value: str, call: Call, privacy: Privacy) -> bool:
    has_own_placeholder = " " not in value and (has_id_shape(value) or value.startswith(("/", "http")))
    if len(value) < 2 or has_own_placeholder or privacy.is_setting(key, value):
        return False
    # status="pending" is no reason to strike the word from "order is not pending", and table="users" is the lesson.
    is_vocabulary = is_common(value) or not {"table", "column", "field"}.isdisjoint(words(key))
    return not (value.lower() in call.names and value.islower() and is_vocabulary)


def shortened(text: str) -> str:
    text = text.lstrip(" :").rstrip(" .:")
    if len(text) <= MAX_LENGTH:
        return text
    ends = [match.start() for match in re.finditer(r"[.!?;]\s", text[:MAX_LENGTH]) if match.start() > 20]
    return text[: ends[-1]] if ends else (text[:MAX_LENGTH].rpartition(" ")[0] or text[: MAX_LENGTH - 4]) + " ..."
