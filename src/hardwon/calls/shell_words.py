"""Which words of a command a card may show.

Outside trusted scopes a word must be known to be nobody's: a customer's name may stand in the calls and nowhere else.
"""

import re
from functools import lru_cache

from hardwon.calls import symptoms
from hardwon.calls.arguments import is_setting
from hardwon.calls.language import Reading
from hardwon.privacy.lexicon import is_common, is_everyday, is_proper, words
from hardwon.privacy.origins import is_document, is_identifying_key
from hardwon.privacy.secret_names import strength
from hardwon.traces.call import ELLIPSIS

SCRIPT = "<script>"
PURPOSE = re.compile(r"(test|lint|format|fmt|build|compile|typecheck|deploy|migrate)s?(?![a-z])")
PATH = re.compile(r"[\w~./+@-]{1,300}")
# Not -ubob, in which the option and a login are one word.
OPTION = re.compile(r"-(?![puU][a-z]{3})[A-Za-z]{1,8}\d?|\+x|--?[a-z]+(?:-[a-z\d]+)+|--[A-Za-z_]+")
_ABBREVIATION = re.compile(r"[a-z]{0,2}|[b-df-hj-np-tv-xz]+|\d{1,2}")
_NUMERONYM = re.compile(r"\b([a-z])\d{1,2}(?=[a-z]\b)")  # e2e, k8s
_SWITCHES = re.compile(r"[a-z]{1,4}\d?|[A-Za-z]{1,3}\d?")
_SWITCH_OR_SEARCH_PATH = re.compile(r"[01]?|(?:(?:\$[A-Z]+|\$\(pwd\)|\.|src|lib):?)+")
_PLACE = re.compile(r"(?:\$\{?[A-Z_]+\}?|\$\(pwd\)|~|\.\.?|[a-z][a-z_-]*)?(?:/[\w.-]*)*")
_HOME = re.compile(r"^(?:/[^/]+){0,2}?/(?:home|Users)/[^/]+")
_MISSING = re.compile(r"named '?([\w-]+)|'([\w-]+)'|([\w-]+): (?:command )?not found(?!:)|not found: ([\w-]+)")


def is_plain(text: str) -> bool:
    """Whether it is made of everyday words and of what is too clipped to be a name, as `runtests.py` and `fmt` are."""
    parts = (part if is_common(part) else PURPOSE.sub("", part) for part in words(text))
    return is_everyday(" ".join(part for part in parts if not _ABBREVIATION.fullmatch(part)))


def is_fixed_word(word: str, reading: Reading) -> bool:
    is_word = bool(re.fullmatch(r"[a-z][a-z_-]{0,30}", word)) and reading.privacy.may_name(word)
    is_nobodys = is_everyday(word) or (is_package(word, reading) and not reading.privacy.may_be_data(word))
    return is_word and (reading.trusted or is_nobodys)


def is_package(word: str, reading: Reading) -> bool:
    """Whether a package or a program may be named: `pyyaml` may, after an error that misses `yaml`."""
    if reading.trusted or is_plain(word):
        return True
    missing = missing_names(reading.privacy.errors)
    return any(is_plain(word.lower().replace(name, " ")) for name in missing if name in word.lower())


@lru_cache(maxsize=8)
def missing_names(errors: tuple[str, ...]) -> frozenset[str]:
    lines = (line[:300] for error in errors for line in error.splitlines() if symptoms.is_not_installed(line[:300]))
    return frozenset("".join(found).lower().replace("_", "-") for line in lines for found in _MISSING.findall(line))


def shown_program(word: str, reading: Reading) -> str:
    """A program's name of one word is no person's, whoever said it. A script's name or a folder's may be."""
    word = _HOME.sub("~", word.removeprefix("./") if word.count("/") > 1 else word)
    if not _is_lasting(word):
        return SCRIPT
    if reading.trusted:
        return word
    folder, _, name = word.rpartition("/")
    is_program = bool(re.fullmatch(r"[a-z]+[\d.]*" if folder else r"[\w+-]+[\d.]*", name))
    if _is_personal(word, reading) or not (is_program or is_plain(name)):
        return SCRIPT
    return word if is_plain(folder) else f"{ELLIPSIS}/{name}" if is_program else SCRIPT


def _is_lasting(path: str) -> bool:
    """A long number in a path is one run's or one customer's."""
    return bool(PATH.fullmatch(path)) and len(path) <= 80 and not re.search(r"\d{3}", path)


def _is_personal(path: str, reading: Reading) -> bool:
    return any(map(reading.privacy.is_personal, path.split("/")))


def shown_option(option: str, reading: Reading) -> str:
    """After a single dash, all but the first letter may be a value, as in `-Dokafor`."""
    flag, equals, value = option.partition("=")
    name = flag[1:]
    is_its_own = name[0] == "-" or _SWITCHES.fullmatch(name) or is_plain(name[1:]) or _is_run_together(name)
    if not (reading.trusted or is_its_own):
        return flag[:2] + ELLIPSIS
    return flag + equals + (value and shown_value(flag, value, reading))


def _is_run_together(name: str) -> bool:
    """As `maxdepth` is."""
    halves = ((name[:at], name[at:]) for at in range(2, len(name) - 2))
    return is_plain(name) or (not is_proper(name) and any(all(map(is_common, pair)) for pair in halves))


def shown_value(name: str, value: str, reading: Reading) -> str:
    may_show = is_setting(name, int(value) if value.isdecimal() and len(value) < 10 else value, reading)
    return value if may_show or _SWITCH_OR_SEARCH_PATH.fullmatch(value) else ELLIPSIS


def shown_variable(name: str, value: str, reading: Reading) -> str:
    """In a trusted scope, also one that says where things are, such as `JAVA_HOME`."""
    places = [_HOME.sub("~", place) for place in value.split(":")]
    is_about_places = reading.trusted and "/" in value and "//" not in value and len(value) <= 120
    is_private = is_identifying_key(name) or strength(name)
    if is_about_places and not is_private and all(_is_shared_place(place, reading) for place in places):
        return f"{name}={':'.join(places)}"
    is_an_option = reading.trusted and not is_private and re.fullmatch(r"--[a-z-]+(?:=\d{1,5})?", value)
    return f"{name}={value if is_an_option else shown_value(name, value, reading)}"


def is_the_projects_value(option: str, value: str, reading: Reading) -> bool:
    """Whether an option's value is a plain word or a lasting file of a trusted scope, and no login."""
    if not (reading.trusted and value) or is_login(option) or strength(option):
        return False
    is_own = value.rpartition("/")[2] in reading.own_files
    return is_fixed_word(_NUMERONYM.sub(r"\1", value), reading) or (
        "/" in value[1:] and _is_shared_place(value, reading) and not is_own and not _HOME.match(value)
    )


def is_the_projects_target(operand: str, reading: Reading) -> bool:
    """Whether an operand may be a lasting file or folder of a trusted scope."""
    is_own = operand.rpartition("/")[2] in reading.own_files
    is_inside = bool(PATH.fullmatch(operand)) and operand[0] not in "/~-+" and "@" not in operand
    return reading.trusted and is_inside and not is_own and _is_shared_place(f"./{operand}", reading)


def is_login(option: str) -> bool:
    return option in ("-u", "-U", "-p") or (option.startswith("-") and is_identifying_key(option))


def _is_shared_place(path: str, reading: Reading) -> bool:
    is_passing = path.startswith("/tmp/") or re.search(r"\d{3}", path) or is_document(path)
    is_scrambled = any(len(words(part)) > 6 for part in path.split("/"))
    return bool(_PLACE.fullmatch(path)) and not (is_passing or is_scrambled or _is_personal(path, reading))
