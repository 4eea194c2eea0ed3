"""Decides of each word of an error: shown, private for good, or withheld until independent tasks show it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hardwon.privacy import slots
from hardwon.privacy.lexicon import PEOPLE, UNSPACED, is_also_a_name, is_common, is_everyday, is_proper, words
from hardwon.privacy.origins import Privacy, has_id_shape, is_document, is_setting_key
from hardwon.traces.call import Call

_PIECE = re.compile(
    r"(?P<kept><[a-z]+>|\[REDACTED\]|\[Errno \d+\]|(?<![\w-])--?[a-z][a-z-]*)"
    r"|(?P<url>\bhttps?://[^\s'\"]*[^\s'\".,:;)])"
    r"|(?P<quoted>(?<!\w)'[^' ]* [^']*'(?!\w))"
    r"|(?P<path>(?<![\w/])(?:[A-Z]:\\|~?\.{0,2}/|[\w.-]+/(?=[\w.-]+[./]\w))[\w./\\@+-]*\w)"
    r"|(?P<date>\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]*\dZ?)?|\d{1,2}/\d{1,2}/\d{2,4})"
    rf"|(?P<token>{UNSPACED}+|[#$\u20ac\u00a3]?(?:\w'(?=[\w.+-]+@))?LETTER+(?:[.@+-]LETTER+|[,:]\d+)*)".replace(
        "LETTER",
        rf"(?:(?!{UNSPACED})[\w\u0300-\u036f\u0900-\u0dff])",  # \w leaves out the vowel signs of Indic scripts
    )
)
_BEFORE_A_STATUS = re.compile(r"(?:^|(?:http\S*|status|code|error|returned|response)\W{1,3})$", re.I)
_BEFORE_A_BOUND = re.compile(
    r"(?:at most|at least|max(?:imum)?(?: of| is|:)?|up to|[<>]=?|than(?: or equal to)?|exceed) $", re.I
)
_BEFORE_CODE = re.compile(r"(?:module named|find module|import name|command not found:) '?$", re.I)
_BEFORE_A_THING = re.compile(r"\b(?:(?:table|column|relation):? ?'?|(?:dependency|package) ')$", re.I)
_BEFORE_A_PERSON = re.compile(rf"(?:\b(?:{'|'.join(sorted(PEOPLE))}|by|(?:belongs|assigned) to) '?|@|\bentry ')$", re.I)
_SIZE = re.compile(r"size|length|characters|bytes|\b[kmg]b\b|\brows\b|\bitems\b|per.page", re.I)
_ERROR_NAME = re.compile(
    r"(?:[a-z]+\d?\.)*[A-Za-z]*(?:Error|Exception|Warning|Arguments)|E[A-Z]{2,}(?:ENT|USED|RESET|OUT|CES|ERM|IST|DIR|OUND)"
)
_CLASS_NAME = re.compile(r"(?:[a-z_]+\.)*(?:[A-Z][a-z]+){2,}")
_PREFIXED_ID = re.compile(r"[a-z]{2,5}_(?=\w*[a-z][A-Z]\w*[a-z][A-Z])[A-Za-z]{8,}")  # one that has no digit by chance
_STANDS_ALONE = re.compile(r"'s\b|[^\w ]|$| (?:is|was|has|and|or|already|cannot|does\w*|\w+[^e]ed|\w+[^s]s)\b")
_NOT_IN_A_NAME = re.compile(r"\d{3}|@")
_JOINTS = frozenset("._-")
_LONGEST_NAME = 4  # in an unspaced script


class Piece(NamedTuple):
    shown: str
    withheld: str = ""
    """The word that `shown` stands for, if independent tasks may come to show it."""
    tells_apart: str = ""
    """A hidden word that is the error's own wording, as far as anyone can tell."""


class Masker:
    """Each rule sees a token with the text `before` and `after` it."""

    def __init__(self, text: str, call: Call, privacy: Privacy, operands: frozenset[str]) -> None:
        self._text, self._call, self._privacy = text, call, privacy
        self._operands = operands if call.code else frozenset()
        self._tools_words = set(words(" ".join([call.tool, *call.fields])))
        self._somebodys, self._titles = list(slots.somebodys(text)), list(slots.titles(text))
        self._things = [call.fields.get(key) for key in ("table", "table_name", "column", "field")]
        self._is_legible = _is_legible(text)

    def pieces(self, start: int = 0, end: int | None = None) -> Iterator[Piece]:
        end = len(self._text) if end is None else end
        for match in _PIECE.finditer(self._text, start, end):
            yield Piece(self._text[start : match.start()])
            yield from self._piece(match)
            start = match.end()
        yield Piece(self._text[start:end])

    def _piece(self, match: re.Match[str]) -> Iterator[Piece]:
        if match["quoted"]:  # several words in quotes are a title, a message or a name
            self._titles.append(match.span())
            inner = list(self.pieces(match.start() + 1, match.end() - 1))
            is_private = any(piece.shown.startswith("<") and not piece.withheld for piece in inner)
            hidden = (piece._replace(tells_apart="") for piece in inner)
            yield from [Piece("'<value>'")] if is_private else [Piece("'"), *hidden, Piece("'")]
        elif match["token"]:
            yield self._token(match)
        elif match["url"] or match["path"]:
            yield Piece(self._location(match[0]))
        else:
            yield Piece("<date>" if match["date"] else match[0])

    def _location(self, piece: str) -> str:
        route = self._call.code.partition("?")[0]
        if route and " " not in route and "/" in self._call.shape and route.endswith(piece.partition("?")[0]):
            return self._call.shape.rpartition(" ")[2]
        return piece if piece in self._call.action.split() else "<url>" if "://" in piece else "<path>"

    def _token(self, match: re.Match[str]) -> Piece:
        token, before, after = match[0], self._text[: match.start()], self._text[match.end() :]
        if self._is_name_in_code(token, before, after) or _names_an_error(token, before, after):
            return Piece(token)
        if token.isdecimal() and self._is_the_tools_own_figure(token, before, after):
            return Piece(token)
        if has_id_shape(token) or _PREFIXED_ID.fullmatch(token):
            return Piece("<email>" if "@" in token else "<n>" if re.fullmatch(r"\W?[\d.,]+", token) else "<id>")
        if self._privacy.is_personal(token) or _within(match, self._somebodys):
            return Piece("<name>")
        if self._tools_words.issuperset(words(token)) and token.lower() not in self._call.operands:
            return Piece(token)
        is_plain = is_everyday(token) or (is_also_a_name(token) and not _is_used_as_a_name(token, before, after))
        if is_plain and (self._is_legible or "_" in token):
            return self._everyday(token, before, is_in_a_title=_within(match, self._titles))
        return self._unknown(token, before, after)

    def _is_name_in_code(self, token: str, before: str, after: str) -> bool:
        """A table, column, module or program: the very thing that the lesson is about."""
        call, privacy = self._call, self._privacy
        if not (token[0].isalpha() and token.isascii()) or _NOT_IN_A_NAME.search(token):
            return False
        if _BEFORE_CODE.search(before) or after.startswith(": command not found"):
            return True
        if after.startswith(": not found") or before.lower().endswith(("package ", "dependency ")):
            return bool(call.code) and token in call.code
        if call.code:
            in_code = token.lower().rpartition(".")[2] in call.names or before.endswith(("package '", "dependency '"))
            return in_code and (token.islower() or not privacy.is_personal(token))
        is_passed = token in self._things
        is_announced = _BEFORE_A_THING.search(before) and not (call.fields and token.istitle())
        return bool(is_passed or is_announced) and not privacy.is_personal(token) and not is_proper(token)

    def _is_the_tools_own_figure(self, number: str, before: str, after: str) -> bool:
        """An HTTP status, or a bound on a size: "page_size must be at most 100"."""
        if re.fullmatch(r"[45]\d\d", number) and _BEFORE_A_STATUS.search(before):
            return number not in self._call.operands
        is_of_a_setting = any(is_setting_key(key) and key in before for key in self._call.fields)
        return bool(_BEFORE_A_BOUND.search(before) and (is_of_a_setting or _SIZE.search(f"{before} {after}")))

    def _everyday(self, token: str, before: str, *, is_in_a_title: bool) -> Piece:
        is_compound = not _JOINTS.isdisjoint(token)
        if token.lower() in self._privacy.details or (is_compound and token in self._operands) or is_document(token):
            return Piece("<value>")
        is_a_handle = is_compound and _BEFORE_A_PERSON.search(before)
        is_a_place = "." in token and not before.endswith("'")  # a host or a file
        return Piece("<value>", token) if is_in_a_title or is_a_handle or is_a_place else Piece(token)

    def _unknown(self, token: str, before: str, after: str) -> Piece:
        privacy, lower = self._privacy, token.lower()
        if self._is_legible and (is_proper(token) or is_also_a_name(token) or _BEFORE_A_PERSON.search(before)):
            return Piece("<name>")
        if token in self._operands or lower in privacy.held or lower in privacy.handled or is_document(token):
            return Piece("<value>")
        is_wording = not self._is_legible or bool(len(token) > _LONGEST_NAME and re.match(UNSPACED, token))
        if privacy.is_users_word(token):
            return Piece("<value>" if is_wording else "<name>", tells_apart=token * is_wording)
        parts = words(token)
        is_constant = token.isupper() and "_" in token and sum(map(is_common, parts)) * 2 > len(parts)
        if is_constant or re.search(r"\d", token):  # what has a digit and came this far is a term, such as utf-8
            return Piece(token)
        return Piece("<name>" if token.istitle() and not is_wording else "<value>", token, token * is_wording)


def _is_legible(text: str) -> bool:
    """Whether enough of its words are everyday ones for an unknown one to stand out."""
    found = re.findall(r"(?:^|(?<= ))[^\W\d_]+(?![\w'@/-]|\.\w)", re.sub(r"'[^']*'", "", text))
    found = [word for word in found if not is_proper(word) and (word == word.lower() or is_common(word))]
    common = [word for word in found if is_common(word) or is_also_a_name(word)]
    is_mostly_known = len(common) * 2 >= len(found) or sum(len(word) > 3 for word in common) * 3 >= len(found)
    return is_mostly_known and any(map(is_common, words(text)))


def _within(match: re.Match[str], spans: list[slots.Span]) -> bool:
    return any(start <= match.start() < end for start, end in spans)


def _names_an_error(token: str, before: str, after: str) -> bool:
    is_exception = not before and after.startswith(":") and _CLASS_NAME.fullmatch(token)
    return bool(is_exception or _ERROR_NAME.fullmatch(token) or (before.endswith("ERR! ") and token.isupper()))


def _is_used_as_a_name(token: str, before: str, after: str) -> bool:
    """The mark of "mark okafor", "held by mark" and "ask Mark", but not of "cannot mark it" or "the mark is"."""
    neighbours = [*re.findall(r"([^\W\d_]+) $", before), *re.findall(r"^ ([^\W\d_]+)", after)]
    if any(not is_common(word) and "will" not in (word, token) for word in neighbours) or before.endswith("<name> "):
        return True
    follows = re.search(
        r"(?:^|\b(?:for|from|to|with|of|and|or|only|is|are) |[:,(] ?|')$", before
    ) or _BEFORE_A_PERSON.search(before)
    return bool((token.istitle() and re.search(r"[a-z] $", before)) or (follows and _STANDS_ALONE.match(after)))
