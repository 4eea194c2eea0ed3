"""Finds a secret by a word that announces one, whatever the syntax or the language between the two.

The less stands between them, the less the value has to look like a secret. A plain word must be tied to the cue, while
`Harbour-2031` or a random string may come anywhere in its sentence, unless it has a label of its own.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hardwon.privacy.lexicon import FILLER, is_common
from hardwon.privacy.secret_looks import has_its_own_label, is_chosen, is_generated
from hardwon.privacy.secret_names import is_harmless, is_secret, strength
from hardwon.privacy.secret_scan import Scan


class _Cue(NamedTuple):
    name: str
    """The whole name that it is part of, such as `smtp.password`."""
    before: str
    """The line so far."""
    after: str


_Reader = Callable[[_Cue], Iterator[tuple[int, int]]]

_REACH = 200
_NAME_BACKWARDS = re.compile(r"^(?:(?![nrt]\\)[\w.:-])*", re.A)
_TOKEN = re.compile(r"(?<![!#-&*+\--9?-Z^_a-z~])[!#-&*+\--9?-Z^_a-z~]{5,}[!#$*+/-9?-Z_a-z~]=*")
_REST = re.compile(r"[\w.+/=-]{1,10000}")
_GOES_ON = re.compile(r"""[(\[]|(?<==)[\w$]|(?<=[^=]=)["']\w""")  # as a call, or as the name of the next value
# A full stop, or the end of a line. The next line is read too if the value can only be there.
_END = re.compile(r"[.?\u3002] +[^\Wa-z]|\n(?!\s*\S+\s*(?:\n|\Z))")
_MOST_WORDS_BETWEEN = 9
_IS = r"(?: (?:for|of|on|to) [\w@. -]{1,40}?)? (?:is|was|will be|(?:(?:re)?set|changed) to|to)(?: now| still)?:?"
_TIES = (
    r"\(",  # a setter
    r"""["']? +""",  # a setting
    r"(?:: ?| As )[\w&]+ = ",  # a variable with a type
    r"""(?:["'][\])]+)? (?:\|\||\?\?|or) """,  # a default
    r"""(?P<pair>["'], ?)""",  # a call with a name and a value
    r"[^<>\n]{0,60}?\b(?:value|content|default)\s?=\s?",  # an attribute
    r"""["'\])]{1,4}\.(?:fill|type|send_?[kK]eys)\(""",  # a form's field
    rf"(?:{_IS}|:?\*\*:?) ",  # a sentence
)
_TIED_IN_QUOTES = re.compile(
    f"(?:{'|'.join(_TIES)})"
    r"""\\?(?P<quote>["'`])(?P<value>[^\s"'`\\][^"'`\\\n]{2,99})\\?(?P=quote)(?(pair)\))"""
)
_IN_A_TAG = re.compile(r"""(?: [^<>\n]{0,80})?>\s*(?P<value>[^\s<>][^\n<>]{5,99})\s*</""")
_AS_A_SETTING = re.compile(r"""[ \t]+(?P<value>[^\s"'`;]{6,100})(?P<last>;?[ \t]*(?:\r?\n|\Z))?""")
_SAID = re.compile(rf"(?:{_IS}|:?\*\*:?) (?P<value>[a-z]+\d*)(?=[.,;!)]?(?:\n|\Z)|[.,;!)] | and )")
_OPENS_A_SETTING = re.compile(r"\s*(?:[A-Z]+ |set |#define )?")
_SAID_FIRST = re.compile(r"""([^\s"'`]{8,64})["'`]? (?:is |as |\()(?:[a-z]+ ){1,3}$""")
_OF_EVERY_CLASS = re.compile(
    r"""[^\n:"]{0,80}: (?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!#%&*;?])([^\s"'/]{8,64})(?:\n|\Z)"""
)
_ONE_TIME_CODE = re.compile(r"(?i)(?:verification|security|access|one.time|login|[2m]fa|sms|door|unlock)[ _-]?code$")
_NUMBER = re.compile(
    rf"""(?:{_IS}|["']? ?[:=]| [^\W\d]{{1,3}})? ?["']?(?<!^)(\d{{4,8}}|\d{{3}}[ -]\d{{3}})(?![\w-]|[.,:/]\d)"""
)
_WORDS = re.compile(rf"""(?:{_IS}|["']? ?[:=])?\s+["'`]?((?:[a-z]{{3,12}}[ -]){{2,23}}[a-z]{{3,12}})(?![\w(=-])""")


def cued_secrets(scanned: Scan) -> Iterator[tuple[int, int]]:
    text, lowered, _, vocabulary, foreign_names = scanned
    cues = [(pattern, read) for stem, pattern, read in _CUES if stem in vocabulary]
    found = [(match.span(), read) for pattern, read in cues for match in pattern.finditer(lowered)]
    for name in foreign_names:
        found += [(match.span(), _foreign) for match in re.finditer(re.escape(name), lowered)]
    for (start, end), read in found:
        line = text[max(0, start - 80) : start].rpartition("\n")[2]
        opening = len(line) - len(_NAME_BACKWARDS.findall(line[::-1])[0])
        cue = _Cue(line[opening:] + text[start:end], line[:opening], text[end : end + _REACH])
        for first, last in read(cue):
            rest = _REST.match(text, end + last) if last > _REACH - 3 else None
            yield end + first, rest.end() if rest else end + last


def _password(cue: _Cue) -> Iterator[tuple[int, int]]:
    if cue.name.lower().endswith(("pass", "pw")) and (cue.name.lower() == "pass" or not strength(cue.name)):
        return  # the verb, or `bypass`
    yield from (*_of_any_kind(cue), *_number(cue), *_phrase(cue))
    if strength(cue.name) and (tied := _tied(cue)) and _is_no_name(tied["value"]):
        yield tied.span("value")
    if last := _OF_EVERY_CLASS.match(cue.after):
        yield last.span(1)
    if (first := _SAID_FIRST.search(cue.before)) and is_chosen(first[1]):
        back = len(cue.before) + len(cue.name)
        yield first.start(1) - back, first.end(1) - back


def _tied(cue: _Cue) -> re.Match[str] | None:
    """A bare `password` is also an English word and a field's name, so more must speak for what follows it."""
    is_compound = not re.fullmatch(r"(?i)pass(?:word|phrase|code)|secret|credentials?", cue.name)
    if quoted := _TIED_IN_QUOTES.match(cue.after):
        is_called = is_compound and re.search(r"""\w\(["']$""", cue.before)
        is_in_a_text = quoted[0][0] == " " and cue.before.count(quoted["quote"]) % 2
        return quoted if (is_called or not quoted["pair"]) and not is_in_a_text else None
    if cue.before.endswith("<"):
        return _IN_A_TAG.match(cue.after)
    if is_compound and (setting := _AS_A_SETTING.match(cue.after)):
        is_a_line = setting["last"] is not None and _OPENS_A_SETTING.fullmatch(cue.before)
        return setting if is_a_line or cue.name[0] == "-" else None
    return _SAID.match(cue.after)


def _is_no_name(value: str) -> bool:
    """Of a field, a variable or a state, as `email`, `new_password` and `required` are."""
    if " " in value:
        return _is_a_phrase(value) and not strength(value)
    is_code = re.search(r"[/(]|\.[a-z]|^[a-z\d]+_|^-", value)
    return not is_code and not strength(value) and is_secret(value, "if_unusual")


def _is_a_phrase(words: str) -> bool:
    """Words that were drawn by lot have no grammar."""
    return bool(re.fullmatch(r"[a-z\d -]+", words)) and FILLER.isdisjoint(re.split("[ -]", words)[:-1])


def _foreign(cue: _Cue) -> Iterator[tuple[int, int]]:
    yield from (*_of_any_kind(cue), *_number(cue))


def _of_any_kind(cue: _Cue) -> Iterator[tuple[int, int]]:
    return _nearby(cue, lambda word: is_chosen(word) or is_generated(word))


def _login(cue: _Cue) -> Iterator[tuple[int, int]]:
    return _nearby(cue, is_chosen)


def _key(cue: _Cue) -> Iterator[tuple[int, int]]:
    return iter(()) if is_harmless(cue.before[-20:] + cue.name) else _nearby(cue, is_generated)


def _number(cue: _Cue) -> Iterator[tuple[int, int]]:
    is_a_code = strength(cue.name) or _ONE_TIME_CODE.search(cue.before + cue.name)
    if is_a_code and (number := _NUMBER.match(cue.after)) and not re.match(r"""["']: ?\d""", cue.after):  # JSON stays
        yield number.span(1)


def _phrase(cue: _Cue) -> Iterator[tuple[int, int]]:
    if drawn := _WORDS.match(cue.after):
        words = re.split("[ -]", drawn[1])
        is_a_seed = len(words) >= 12 and sum(word in FILLER for word in words) < 3
        is_announced = len(words) > 3 or drawn.start(1) > 1
        is_a_passphrase = cue.name.lower().endswith("passphrase") and is_announced and _is_a_phrase(drawn[1])
        is_in_groups = strength(cue.name) and ":" in drawn[0] and not any(map(is_common, words))
        if is_a_seed or is_a_passphrase or is_in_groups:
            yield drawn.span(1)


def _nearby(cue: _Cue, looks_secret: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    end = _END.search(cue.after)
    for token in _TOKEN.finditer(cue.after, 0, end.start() if end else _REACH):
        between, word = cue.after[: token.start()], token[0].rstrip("?")
        if word.isalpha() or not between or _GOES_ON.match(cue.after, token.end()):
            continue
        if len(between.split()) > _MOST_WORDS_BETWEEN:
            return
        # As long as a commit's hash, which often stands near any word.
        is_doubtful = re.fullmatch(r"[0-9a-f]{40}", word) and re.search(r"[a-z] \(?$|\n", between)
        if looks_secret(word) and is_secret(word, "always") and not is_doubtful and not has_its_own_label(between):
            yield token.start(), token.start() + len(word)


# Each begins with a few literal letters, and is not tried on a text that lacks them.
_READERS: dict[_Reader, list[str]] = {
    _password: ["pass(?:word|wd|phrase|code)?", "pw(?:d)?", "secret", "cred(?:s|entials?)?", "psk"],
    _of_any_kind: ["securestring", "identified by"],
    _login: ["log(?:ged)? ?[io]n", "sign(?:ed)?[ -]in", r"connect(?:ion)?(?=\()", "jwt"],
    _key: [
        *("key(?:s)?", "token(?:s)?", "auth", "sess(?:ion)?(?:id)?", "cookie(?:s)?", "salt", "hmac", "licen[cs]e"),
        *(r"client(?=\()", "pat(?<=_pat)", "seal", "cipher", "akia[a-z2-7]{16}", "appid"),
    ],
    _number: ["pin", "otp", r"code(?=\D{1,40}\d{3})"],
    _phrase: ["phrase", "mnemonic", "seed"],
}
_CUES = [
    (re.split("[^a-z]", cue)[0], re.compile(f"{cue}(?![a-z])"), read) for read, cues in _READERS.items() for cue in cues
]
