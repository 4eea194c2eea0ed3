"""Goes through an error word by word, and puts a placeholder wherever a word may be somebody's."""

import re

from hardwon.privacy.lexicon import PEOPLE, is_everyday, words
from hardwon.privacy.origins import Privacy, has_id_shape, has_name_shape, is_document, is_setting_key
from hardwon.privacy.speech import is_english
from hardwon.traces.call import Call

_PIECE = re.compile(
    r"(?P<kept><[a-z]+>|\[REDACTED\]|\[Errno \d+\]|(?<![\w-])--?[a-z][a-z-]*)"
    r"|(?P<url>\bhttps?://[^\s'\"]*[^\s'\".,:;)])"
    r"|(?P<quoted>(?<!\w)'[^']*'(?!\w))"
    r"|(?P<path>(?<![\w/])(?:[A-Z]:\\|~?\.{0,2}/|[\w.-]+/(?=[\w.-]+[./]\w))[\w./\\@+-]*\w)"
    r"|(?P<date>\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]*\dZ?)?|\d{1,2}/\d{1,2}/\d{2,4})"
    r"|(?P<token>[#$\u20ac\u00a3]?(?:\w'(?=[\w.+-]+@))?\w+(?:[.@+-]\w+|[,:]\d+)*)"
)
_BEFORE_A_STATUS = re.compile(r"(?:^|(?:http\S*|status|code|error|returned|response)\W{1,3})$", re.I)
_BEFORE_A_BOUND = re.compile(
    r"(?:at most|at least|max(?:imum)?(?: of| is|:)?|up to|[<>]=?|than(?: or equal to)?|exceed) $", re.I
)
_BEFORE_A_DEPENDENCY = re.compile(
    r"(?:(?:module named|find module|import name|command not found:) '?|(?:dependency|package) ')$", re.I
)
_BEFORE_A_TABLE = re.compile(r"\b(?:table|column|relation):? ?'?$", re.I)
# "user jo", "owner=jo", "@jo", and the ways that databases report a duplicate: "(username)=(jo)", "entry 'jo'".
_BEFORE_A_PERSON = re.compile(
    rf"(?:\b(?:{'|'.join(sorted(PEOPLE))}|for|by|(?:belongs|assigned|denied) to)(?::? |=)'?|@|\)=\(|\bentry ')$", re.I
)
_SIZE = re.compile(r"size|length|characters|bytes|\b[kmg]b\b|\brows\b|\bitems\b|per.page", re.I)
_SAID_OF_A_PERSON = re.compile(
    r"\w+(?:s|ed)|already|and|can(?:not)?|did\w*|doesn|had|\w+sn|may|must|not|of|will|family|left|made|paid|sent|took"
)
_NO_NAME_ENDS_SO = re.compile(r"(?:tion|ment|ness|ity|able)$")
_ERROR_NAME = re.compile(
    r"(?:[a-z]+\d?\.)*[A-Za-z]*(?:Error|Exception|Warning|Arguments)|E[A-Z]{2,}(?:ENT|USED|RESET|OUT|CES|ERM|IST|DIR|OUND)"
)
_CLASS_NAME = re.compile(r"(?:[a-z_]+\.)*(?:[A-Z][a-z]+){2,}")
_PREFIXED_ID = re.compile(r"[a-z]{2,5}_(?=\w*[a-z][A-Z]\w*[a-z][A-Z])[A-Za-z]{8,}")  # one that has no digit by chance


class Masker:
    """Each rule sees a token with the text `before` and `after` it."""

    def __init__(self, text: str, call: Call, privacy: Privacy, operands: frozenset[str]) -> None:
        self._text, self._call, self._privacy = text, call, privacy
        self._operands = {"shell": operands, "http": call.operands}.get(call.language, frozenset())
        self._tools_words = set(words(" ".join([call.tool, *call.fields])))
        # A coding task names programs and modules, and a shell's error repeats only what the command held.
        self._may_echo_the_user = call.language != "shell" and is_english(text)

    def masked(self) -> str:
        return _PIECE.sub(self._piece, self._text)

    def _piece(self, match: re.Match[str]) -> str:
        piece, before, after = match[0], match.string[: match.start()], match.string[match.end() :]
        if match["kept"]:
            return piece
        if match["url"] or match["path"]:
            return self._location(piece)
        if match["date"]:
            return "<date>"
        if match["quoted"]:
            return f"'{self._quoted(piece[1:-1], before + piece[0], after)}'"
        return self._token(piece, before, after)

    def _location(self, piece: str) -> str:
        if self._call.language == "http" and self._call.code.partition("?")[0].endswith(piece.partition("?")[0]):
            return self._call.shape.rpartition(" ")[2]
        return piece if piece in self._call.action.split() else "<url>" if "://" in piece else "<path>"

    def _quoted(self, inner: str, before: str, after: str) -> str:
        if re.fullmatch(r"\w+(?:[.-]\w+)*", inner):
            return self._token(inner, before, after, quoted=True)
        if inner.count(" ") <= 2 and is_everyday(inner):
            return inner
        return _PIECE.sub(self._piece, inner) if " " not in inner and "/" in inner else "<value>"

    def _token(self, token: str, before: str, after: str, *, quoted: bool = False) -> str:
        if self._is_name_in_code(token, before, after) or _names_an_error(token, before, after):
            return token
        if token.isdecimal() and self._is_the_tools_own_figure(token, before, after):
            return token
        if has_id_shape(token) or _PREFIXED_ID.fullmatch(token):
            return "<email>" if "@" in token else "<n>" if re.fullmatch(r"\W?[\d.,]+", token) else "<id>"
        if self._privacy.is_personal(token):
            return "<name>"
        is_compound_operand = token in self._operands and not token.isalpha()
        if is_everyday(token) and not is_compound_operand:
            return "<name>" if token.istitle() and _stands_for_a_person(before, after) else token
        return self._unusual(token, before, after, quoted=quoted)

    def _is_name_in_code(self, token: str, before: str, after: str) -> bool:
        """A table, column, module or program: the very thing that the lesson is about."""
        call = self._call
        if re.search(r"\d{3}|@", token) or not token[0].isalpha():
            return False
        if call.language == "shell" and before.lower().endswith(("package ", "dependency ")):
            return True
        if _BEFORE_A_DEPENDENCY.search(before) or re.match(r": (?:command )?not found", after):
            is_surely_code = call.language == "shell" or "module" in before or "command" in after
            return is_surely_code or not (self._privacy.was_given(token) or ("." in token and after[:1] == ":"))
        if call.language == "plain":  # which may be asked about without its arguments
            is_passed = token in (call.fields.get(key) for key in ("table", "table_name", "column", "field"))
            is_announced = _BEFORE_A_TABLE.search(before) and not (call.fields and has_name_shape(token))
            return bool(is_passed or is_announced) and not self._privacy.is_personal(token)
        in_code = call.language in ("sql", "shell") and token.lower().rpartition(".")[2] in call.names
        return in_code and (token.islower() or not self._privacy.is_personal(token))

    def _is_the_tools_own_figure(self, number: str, before: str, after: str) -> bool:
        """An HTTP status, or a bound on a size: "page_size must be at most 100"."""
        if re.fullmatch(r"[45]\d\d", number) and _BEFORE_A_STATUS.search(before):
            return number not in self._call.operands
        is_of_a_setting = any(is_setting_key(key) and key in before for key in self._call.fields)
        return bool(_BEFORE_A_BOUND.search(before) and (is_of_a_setting or _SIZE.search(f"{before} {after}")))

    def _unusual(self, token: str, before: str, after: str, *, quoted: bool) -> str:
        if token in self._operands or token.lower() in self._privacy.held or is_document(token):
            return "<value>"
        if self._may_echo_the_user and self._privacy.is_named_by_user(token) and not self._is_the_tools_word(token):
            return "<name>"
        is_data = self._call.language == "plain" and token.lower() in self._privacy.handled
        if is_data and not self._is_the_tools_word(token):
            return "<name>" if token.istitle() else "<value>"
        is_constant = token.isupper() and "_" in token and not _BEFORE_A_PERSON.search(before)
        if is_constant or re.search(r"\d", token):  # what has a digit and came this far is a term, such as utf-8
            return token
        if has_name_shape(token):
            return "<name>" if self._is_capitalised_as_a_name(token, before, after, quoted=quoted) else token
        if _BEFORE_A_PERSON.search(before) and not self._is_the_tools_word(token):
            return "<name>"
        is_part_of_a_location = ("." in token and not quoted) or (before.endswith("s/") and not self._operands)
        return "<value>" if is_part_of_a_location else token

    def _is_the_tools_word(self, token: str) -> bool:
        return set(words(token)) <= self._tools_words and token.lower() not in self._call.operands

    def _is_capitalised_as_a_name(self, token: str, before: str, after: str, *, quoted: bool) -> bool:
        if token.isupper() and len(token) <= 4:  # an abbreviation, unless it stands where a person would
            return bool(_BEFORE_A_PERSON.search(before)) and not before.endswith(("for ", "by "))
        opens_sentence = not quoted and re.search(r"(?:^|[.:!?] )$", before)
        return not (opens_sentence and token.istitle()) or self._may_be_a_person(token, after)

    def _may_be_a_person(self, token: str, after: str) -> bool:
        """At the start of a sentence, a capital says nothing. "Maria has" is a person; "Builder name" is not."""
        following = re.match(r" ([a-z]+)\b", after)
        if following and following[1] in ("error", "warning"):
            return False
        is_described = following and not _SAID_OF_A_PERSON.fullmatch(following[1])
        return token.lower() in self._privacy.said or not (is_described or _NO_NAME_ENDS_SO.search(token))


def _names_an_error(token: str, before: str, after: str) -> bool:
    is_exception = not before and after.startswith(":") and _CLASS_NAME.fullmatch(token)
    return bool(is_exception or _ERROR_NAME.fullmatch(token) or (before.endswith("ERR! ") and token.isupper()))


def _stands_for_a_person(before: str, after: str) -> bool:
    """For an everyday word with a capital: the Banks of "belongs to Banks", the Hope of "ask Hope Okafor"."""
    following = re.match(r" ([^\W\d_]+)\b", after)
    precedes_a_name = following and following[1].istitle() and has_name_shape(following[1])
    follows_a_lower_case_word = re.search(r"\b[a-z]+ '?$", before)
    return bool(follows_a_lower_case_word and (precedes_a_name or _BEFORE_A_PERSON.search(before)))
