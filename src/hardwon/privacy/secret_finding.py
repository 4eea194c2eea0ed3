"""Finds secrets in a text.

Every pattern begins with literal text, which `re` finds quickly, and either is bounded or consumes what it scans, so
the time is linear.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hardwon.privacy.secret_names import REDACTED, Strength, is_secret, scheme_length, strength


class Found(NamedTuple):
    start: int
    end: int
    quote: str = ""
    """What to put around the replacement, so that JSON stays JSON where the secret was a number."""
    doubtful: bool = False
    """It may be a variable's name, which must not be hunted through the rest of the run."""


_VENDOR_TOKEN = re.compile(
    r"""sk-[\w-]{16,} | sk_(?:live_|test_)\w{10,} | sk_\w{32,} | rk_(?:live|test)_\w{10,} | whsec_[\w+/=]{16,}
    | gh[pousr]_\w{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt|ptt)-[\w-]{16,} | gsk_\w{20,} | glsa_\w{20,}
    | xox[abeprs]-[\w-]{10,} | xapp-[\w-]{10,} | xai-\w{20,}
    | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,} | AGE-SECRET-KEY-\w{20,}
    | hf_[A-Za-z0-9]{30,} | hv[sb]\.[\w-]{20,} | npm_[A-Za-z0-9]{30,} | ntn_\w{30,} | nvapi-[\w-]{30,}
    | pypi-Ag[\w-]{30,} | pplx-\w{30,} | r8_\w{30,} | tvly-[\w-]{20,} | lsv2_\w{30,} | lin_api_\w{30,}
    | SG\.[\w-]{16,64}\.[\w-]{16,} | shp(?:at|ca|pa|ss)_\w{30,} | do[opr]_v1_\w{40,} | dapi[0-9a-f]{32}
    | dckr_pat_[\w-]{20,} | ATATT[\w=-]{30,} | eyJ[\w-]{8,}(?:\.[\w-]*[\w-]){0,4}""",
    re.X | re.A,
)
_TOKEN_CHARACTERS = bytes(ord("x" if chr(code).isalnum() or chr(code) in "_-.+/=" else " ") for code in range(256))
_LONG_WORD = re.compile(b"x" * 15 + b"+")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-\"]|-(?!----)){0,20000}+-----END [A-Z0-9 ]{0,50}-----|(?:[A-Za-z0-9+/=\s]|\\+[nr])*+)"
)
_USERINFO = re.compile(r"""://([^\s/:@"'\\]{0,200}+)(?::([^\s/"\\]{1,500}))?@(?=[\w\[])""")
_WEBHOOK = re.compile(
    r"://(?:hooks\.slack\.com/\w{1,12}/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)([\w/:-]{16,})"
)
_WORD = r"""(?:\\?["'])?([^\s"'\\]{1,500})"""
# Gate words, then a pattern on the lowered text whose group is the secret.
_PHRASES: tuple[tuple[str, re.Pattern[str], Strength], ...] = (
    ("bearer ", re.compile(r"bearer ([\w.~+/-]{6,}=*)"), "if_token"),
    (
        "curl",
        re.compile(r""" (?:-u ?|--user[ =])\\?["']?[^\s:"']{0,100}:(?![0-9]{1,5}\s)([^\s"'\\]{1,500})"""),
        "always",
    ),
    ("sshpass", re.compile(r"sshpass -p ?" + _WORD), "always"),
    ("login", re.compile(r"login (?:-[\w-]{1,20}[ =]\S{1,100} |[\w.:/]{1,100} ){0,4}-p " + _WORD), "always"),
    ("redis-cli", re.compile(r"redis-cli (?:\S{1,100} ){0,8}?-a " + _WORD), "always"),
    ("identified by", re.compile(r"identified by '([^'\n]{1,500})'"), "always"),
    ("password '", re.compile(r"(?:with|encrypted|login) password '([^'\n]{1,500})'"), "always"),
    ("machine ", re.compile(r"login \S{1,100}\s{1,9}password " + _WORD), "always"),
    ("password", re.compile(r"password(?: is| was)? \\?[\"'`]?([^\s\"'`\\]{5,500}[^\s\"'`\\.,;:)])"), "if_token"),
    ("token ", re.compile(r"token (?:is |provided: )?\\?[\"'`]?([\w+/=-]{12,500})"), "if_random"),
    ("api key", re.compile(r"api key(?: is| provided:|:)? \\?[\"'`]?([\w+/=-]{6,500})"), "if_token"),
)
_MYSQL_PASSWORD = re.compile(r"(?:mysql|mariadb)\w{0,10} (?:[^\s|;&]{1,100} ){0,10}?-p" + _WORD)

_JUDGED = 200  # a value is judged by its opening, or text made of nothing but names would be read over and over
_KEYWORDS = ("pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie", "sig", "sess", "jwt", "bearer")
_NAME_END = r"""[\w-]{0,24}+(?=(?:\\{0,7}["'])?\]?[ \t]{0,40}[:=,>]| [^\s-])"""
_NAME_ENDS = [re.compile(keyword + _NAME_END, re.A) for keyword in _KEYWORDS]
_NAME_BACKWARDS = re.compile(r"(?:(?![nrt]\\)[\w-])*", re.A)
_SEPARATOR = re.compile(
    r"""(?P<close>\\{0,7}["'])?(?:\]?[ \t]{0,40}(?P<sign>=>|:=|:(?!:)|=(?!=))[ \t]{0,40}
    | ,(?:\s|\\n){0,40}\\{0,7}["']value\\{0,7}["']:\ ? | (?P<tag>>) | (?P<space>\ ))""",
    re.X,
)
_OPENING_QUOTE = re.compile(r"""(?:\[\s{0,40}|[bru])?(\\{0,7}["'])""")
_NEXT_IN_LIST = re.compile(r""",\s{0,40}(\\{0,7}["'])""")
_BARE_VALUE = re.compile(r"""(?:[^\s"'`\\&;,<]|[&;,](?![\w.-]{1,40}=|\s|\Z|["']))++""")
_QUERY_VALUE = re.compile(r"""[^\s"'`\\&#<>)]++""")
_REST_OF_HEADER = re.compile(r"""[^\n\r"'\\]++""")
_CODE = re.compile(
    r"[a-z_][\w.]*+[(\[][\w.,=*()\[\]{-]*+|[A-Z]\w*+(?:\.[\w.]++\(|\(\*|\[[A-Za-z]).*|[A-Za-z_]++\(|[(\[{|>].*"
    r"|(?:self|this|os|process|args|config|settings|request)\..*"
)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z_.]*")
_TYPE_NAME = re.compile(r"str|string|bytes|int|bool|Optional|Any|UUID|[\w.]*(?:Types?|Str|String|Bytes|PrivateKey)")
_COOKIE = re.compile(r"[\w.-]+=|[\w%-]{16}")
_PROSE_FOLLOWS = re.compile(r" [A-Za-z]+\b(?![=:])")


def find_secrets(text: str) -> Iterator[Found]:
    if len(text) < 6:
        return
    lowered = text.replace("\u0130", "I").lower()  # the one letter whose lower case is longer
    yield from _by_shape(text)
    yield from _in_urls(text)
    yield from _in_phrases(text, lowered)
    yield from _by_name(text, lowered)


def starts_a_word(text: str, position: int) -> bool:
    """After a letter or digit only if that ends an escape, such as `\\n` or `%20`."""
    before = text[max(0, position - 3) : position]
    return not (before[-1:].isascii() and before[-1:].isalnum()) or before[-2:-1] == "\\" or before[:1] == "%"


def _by_shape(text: str) -> Iterator[Found]:
    # Tokens are long words, and picking those out first is several times faster than trying each prefix everywhere.
    words = _LONG_WORD.finditer(text.encode("ascii", "replace").translate(_TOKEN_CHARACTERS))
    for match in (match for word in words for match in _VENDOR_TOKEN.finditer(text, *word.span())):
        token = match[0]
        is_a_name = token.islower() and not any(map(str.isdigit, token)) and token.count("-") + token.count("_") > 2
        is_plain_base64 = token.startswith("eyJ") and "." not in token
        if starts_a_word(text, match.start()) and not is_a_name and not is_plain_base64:
            yield Found(*match.span())
    yield from (Found(*match.span()) for match in _PRIVATE_KEY.finditer(text))


def _in_urls(text: str) -> Iterator[Found]:
    if "://" not in text:
        return
    for match in _USERINFO.finditer(text):
        if match[2] and is_secret(match[2], "always"):
            yield Found(*match.span(2))
        if is_secret(match[1], "if_random"):
            yield Found(*match.span(1))
    yield from (Found(*match.span(1)) for match in _WEBHOOK.finditer(text))


def _in_phrases(text: str, lowered: str) -> Iterator[Found]:
    for gate, pattern, trust in _PHRASES:
        for match in pattern.finditer(lowered) if gate in lowered else ():
            if is_secret(text[match.start(1) : match.end(1)], trust):
                yield Found(*match.span(1))
    if "mysql" in text or "mariadb" in text:  # -P is the port, so case matters
        yield from (Found(*match.span(1)) for match in _MYSQL_PASSWORD.finditer(text) if is_secret(match[1], "always"))


def _by_name(text: str, lowered: str) -> Iterator[Found]:
    read_to = 0
    for end in sorted({match.end() for pattern in _NAME_ENDS for match in pattern.finditer(lowered)}):
        separator = _SEPARATOR.match(text, end) if end > read_to else None
        if separator is None or (separator["space"] and "--" not in text[max(0, end - 40) : end]):
            continue
        backwards = _NAME_BACKWARDS.match(text[max(0, end - 80) : end][::-1])
        name = backwards[0][::-1] if backwards else ""
        before = text[max(0, end - len(name) - 1) : end - len(name)]
        for found in _named_values(text, name, before, separator):
            read_to = found.end
            yield found


def _named_values(text: str, name: str, before: str, separator: re.Match[str]) -> Iterator[Found]:
    in_query = before in ("?", "&") and separator["sign"] == "="
    trust = "if_token" if in_query and name.lower() in ("key", "sig", "signature") else strength(name)
    if trust is None or before == "/" or (separator["space"] and not name.startswith("--")):
        return
    if separator["tag"] and before != "<":
        return
    if name.lower().strip("-") == "token" and (in_query or name in ("--token", "TOKEN")):
        trust = "always"
    if opening := _OPENING_QUOTE.match(text, separator.end()):
        # In `input("Password: ")` and `grep "token="` the quote closes a text, and opens none.
        if separator["close"] or before not in ("'", '"'):
            yield from _quoted_values(text, opening, trust)
    elif found := _bare_value(text, name, separator, trust, in_query):
        yield found


def _quoted_values(text: str, opening: re.Match[str], trust: Strength) -> Iterator[Found]:
    is_list = opening[0].startswith("[")
    current: re.Match[str] | None = opening
    while current:
        start, quote = current.end(), current[1]
        # A quote with more backslashes before it belongs to the value. One that never closes ends with its line.
        closing = re.compile(rf"(?<!\\)(?:{re.escape(quote[:-1] * 2)}\\\\)*+({re.escape(quote)})|(\n|\Z)").search(
            text, start, start + 10_000
        )
        end = closing.start(closing.lastindex or 0) if closing else start
        start += scheme_length(text[start:end])
        if is_secret(text[start:end], trust):
            yield Found(start, end)
        current = _NEXT_IN_LIST.match(text, end + len(quote)) if is_list else None


def _bare_value(text: str, name: str, separator: re.Match[str], trust: Strength, in_query: bool) -> Found | None:
    scheme = scheme_length(text[separator.end() : separator.end() + 20])
    start = separator.end() + scheme
    is_cookie = name.lower().endswith("cookie") and separator["sign"] == ":" and not separator["close"]
    pattern = _QUERY_VALUE if in_query else _REST_OF_HEADER if is_cookie else _BARE_VALUE
    match = pattern.match(text, start, start + _JUDGED)
    if match is None or match[0].startswith(REDACTED):
        return None
    value = match[0] if match[0].startswith(("$", "{")) else match[0].rstrip(")]}.:")
    end = start + len(value)
    if not is_secret(value, trust) or ("cookie" in name.lower() and not _COOKIE.match(value)):
        return None
    if separator["close"]:  # in JSON or code, what has no quotes is a number or a variable
        return Found(start, end, separator["close"]) if value.isdigit() else None
    if not (in_query or scheme or is_cookie) and _is_code_or_prose(text, name, separator[0], value, end):
        return None
    whole = pattern.match(text, start) if match.end() == start + _JUDGED else None
    return Found(
        start, whole.end() if whole else end, doubtful=bool(_VARIABLE.fullmatch(value)) and " " in separator[0]
    )


def _is_code_or_prose(text: str, name: str, separator: str, value: str, end: int) -> bool:
    if _CODE.fullmatch(value) or _TYPE_NAME.fullmatch(value):
        return True
    if _VARIABLE.fullmatch(value) and not name.isupper() and not name.startswith("--"):
        is_passed_on = value == name.strip("_") or (strength(value) and ("_" in value or "." in value))
        if is_passed_on or (separator == " = " and "." in value):
            return True
    return separator != "=" and not name.startswith("--") and value.isalpha() and bool(_PROSE_FOLLOWS.match(text, end))
