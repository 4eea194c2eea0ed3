"""Finds the secrets that only their place gives away: in a URL, a command, a pair, a table or a manifest."""

import re
from collections.abc import Iterator
from functools import cache

from hardwon.privacy.secret_names import Strength, is_secret, scheme_length, strength
from hardwon.privacy.secret_scan import Scan

_PARTS = {
    "WORD": r"""(?:\\?["'`])?(?P<secret>[^\s"'`\\]{1,500})""",
    "SPOKEN": r"""(?:\\?["'`])?(?P<secret>[^\s"'`\\/(]{5,500}[^\s"'`\\/.,;:()])(?![/\w(])""",
    "INSIDE": r"""(?P<secret>[^\s"'\\<,}][^"'\\\n<]{0,500})""",
    "LABEL": r"(?P<label>[\w./:-]{2,80})",
    "ARG": r"[^\s|;&]{1,100} ",
    "Q": r"""\\{0,3}["']""",
}
# For each degree of trust: a pattern, and the words or signs of which the text must hold one. A LABEL must be a name
# that announces a secret.
_FORMS: dict[Strength, dict[str, str]] = {
    "always": {
        r"""://[^\s/:@"'\\]{0,200}+:(?P<secret>[^\s/"\\]{1,500})@(?=[\w\[])""": "://",
        r"""://[\w.-]{0,60}+:(?![\d$%{]|[^\s@]{0,60}//)(?P<secret>[^\s"'\\]{1,60})@(?=\w)""": "://",  # not escaped
        r"""; ?(?:password|pwd)=(?P<secret>\{(?![\w.]+\})[^}\n]{1,100}\}|\w[^;="'\n]{1,100}(?=;))""": "password pwd",
        r"(?:hooks\.slack\.com/\w{1,12}/|/api/webhooks/|telegram\.org/bot)(?P<secret>[\w/:-]{16,})":
            "hooks webhooks telegram",
        r":(?P<secret>[^\s:]{1,200})@(?:tcp|unix)\(": "tcp unix",
        r"(?:thin:|(?:sqlplus|expdp|impdp) (?:-\w+ )?)\w{1,40}/(?P<secret>[^\s@/]{1,200})": "thin sqlplus expdp impdp",
        r"^[\w.*-]{1,100}:(?:\d{4,5}|\*):[\w*-]{1,60}:[\w*-]{1,60}:(?P<secret>\S{1,200})$": "5432 5433 6432",
        r""" (?:-u ?|--user[ =])Q?[^\s:%"']{0,100}[:%](?!\d{1,5}\s)WORD""": "curl smbclient",
        r"(?:mysql|mariadb)\w{0,10} ARG{0,10}?(?-i:-p)WORD": "mysql mariadb mysqldump mysqladmin",  # -P is the port
        r"(?:login|mongo\w{0,7}|sqlcmd) ARG{0,8}?-p (?!\d{2,5}\b)WORD": "login mongo mongosh mongodump sqlcmd",
        r"(?<!run)(?<!exec) -u ARGARG{0,4}?-p (?![\d.:]+\s)WORD": "u",
        r"\w/(?P<secret>[^\s@/]{1,200})@//": "@//",
        r"(?:sshpass -p ?|ldap\w{1,10} ARG{0,12}?-w )WORD": "sshpass ldapsearch ldapadd ldapmodify",
        r"(?:zip ARG{0,4}?(?-i:-P) |7z ARG{1,4}?-p|-pass\w{0,3} pass:)WORD": "zip unzip 7z openssl",
        r"(?:redis-cli ARG{0,8}?(?:-a|auth|requirepass)|^(?-i:AUTH)) (?:default )?WORD": "redis auth",
        r"htpasswd -\w{0,4}b\w{0,4} (?:[^\s|;&>]{1,100} ){1,4}(?![|;&>])WORD": "htpasswd",
        r"(?:echo|printf) (?:-n |'%s' )?(?:Q?\w{1,30}:)?WORDQ? ?\|[^|\n]{0,100}(?:passw|sudo -S|secrets? [spc])":
            "stdin chpasswd passwd sudo secret",
        r"secrets? (?:set|put|create|add) ARG{1,6}?(?:--body|-b|--value)[ =]WORD": "secret secrets",
        r"(?:identified (?:with \w+ )?by|(?:with|encrypted|login|user \w+) password) 'INSIDE'": "identified password",
        r"login \S{1,100}\s{1,9}password WORD": "machine",
        r"""(?:login|auth|authenticate)(?:=|\w{0,12})\(Q[^"'\n]{1,100}Q, ?QINSIDEQ\)""":
            "login auth authenticate httpbasicauth basicauth",
        r"(?:name|key)Q?(?:[:=] ?|>)Q?LABEL(?:Q|</\w+>)?,?(?:\s|\\n){0,60}Q?<?\w{0,9}valueQ?(?:[:=] ?|>)Q?INSIDE":
            "value parametervalue",
        r"(?:- |\{Q)valueQ?: ?Q?INSIDEQ?(?:\n +|, ?Q)(?:name|key)Q?: ?Q?LABEL": "value",
        r"^ {0,40}LABEL: [|>]-?\n +WORD": "|\n |-\n >-\n",
    },
    "if_token": {
        r"""(?<![\w/:.@-])[a-z_]\w{1,30}:(?P<secret>[^\s:/"'\\]{6,100})@\(?[a-z][\w.-]{1,100}""": "@",
        r"""(?<![\w/:.@-])\w{1,30}/(?P<secret>[^\s:/"'\\]{6,100})@[\w.-]{1,100}:\d{4}""": "1521 1522",
        r"""--user[ =]Q?[a-z][\w.@-]{0,60}:WORD""": "--user",
        r"bearer (?P<secret>[\w.~+/-]{6,}=*)": "bearer",
        r"(?:add_user|change_password|net user|wpa_passphrase) ARGWORD": "rabbitmqctl net wpa",
        r"\b(?:set|setx|setenv|config|env) (?:-[\w-]{1,10} ){0,2}(?!set )Q?LABELQ? (?![-=(])WORD":
            "set setx setenv config env",
        r"pass(?:word|wd|phrase)(?: is| was| to| for \S{1,60} is)? SPOKEN": "password passwd passphrase",
        r"api key(?: is| provided:|:)? SPOKEN": "api",
        r"[(\[]\s{0,20}QLABELQ,\s{0,20}QINSIDEQ\s{0,20}[)\]]": "\", ',",
    },
    "if_password": {
        r"(?:login|auth|authenticate|token) (?:[a-z][\w@.-]{0,40} )?WORDQ?(?= *(?:$|[|;&]))":
            "login auth authenticate authtoken",
    },
    "if_random": {
        r"""://(?P<secret>[^\s/:@"'\\]{16,200}+)(?::[^\s/"\\]{1,500})?@""": "@",
        r"(?:/(?:reset|verify|confirm|activate|invite|magic|webhook)[\w-]{0,20}/|[?&]code=)(?P<secret>[\w-]{24,500})":
            "reset verify confirm activate invite magic webhook webhooks code=",
        r"""(?:token |(?-i:Basic ))(?:is |provided: )?Q?`?(?P<secret>[\w+/=-]{12,500})""": "token basic",
    },
}  # fmt: skip
_GATED = [(gate, form, trust) for trust in _FORMS for form, gates in _FORMS[trust].items() for gate in gates.split(" ")]
_BY_GATE = {gate: [entry[1:] for entry in _GATED if entry[0] == gate] for gate, _, _ in _GATED}
_BY_SIGN = {gate: forms for gate, forms in _BY_GATE.items() if not gate.isalnum()}
_BY_WORD = {gate.encode(): forms for gate, forms in _BY_GATE.items() if gate.isalnum()}
_GATE_WORDS = frozenset(_BY_WORD)
_MANIFEST = re.compile(r"""kind\\?"?: ?\\?"?Secret\b""")
_DATA = re.compile(r"""(?m)^( {0,20})(?:stringData|data):\n(?:\1 .*\n?)+|"(?:stringData|data)\\?": ?\{[^{}]{0,20000}""")
_ENTRY = re.compile(r"""(?m)(?:^ +[\w.-]+: +["']?|\\?"[\w.-]+\\?": ?\\?")([^\s"'\\|>{][^\n"'\\]*)""")
_HEADING = re.compile(r"""\|?[\w "]++([|,;\t])(?:[\w "]++\1)*+(?:[\w "]++|(?<=\|))\r?|[A-Z_ -]++\r?""")
_IN_A_CELL: dict[Strength | None, Strength] = {"always": "if_token", "if_token": "if_random"}


def placed_secrets(scanned: Scan, *, has_names: bool) -> Iterator[tuple[int, int]]:
    text, held = scanned.text, scanned.words & _GATE_WORDS
    forms = {entry for word in held for entry in _BY_WORD[word]}
    for sign in filter(text.__contains__, _BY_SIGN):
        forms.update(_BY_SIGN[sign])
    for form, trust in forms:
        if "LABEL" in form and not has_names:
            continue
        for match in _compiled(form).finditer(text):
            start = match.start("secret") + scheme_length(match["secret"])
            named = strength(match["label"]) if "label" in match.re.groupindex else "always"
            if named and is_secret(text[start : match.end("secret")], trust if named == "always" else named):
                yield start, match.end("secret")
    if "Secret" in text and _MANIFEST.search(text):
        for data in _DATA.finditer(text):
            entries = _ENTRY.finditer(text, data.start() + len(data[0].partition(":")[0]) + 1, data.end())
            yield from (entry.span(1) for entry in entries if is_secret(entry[1], "always"))
    if not held.isdisjoint([b"password", b"passwd", b"secret", b"api"]) or "TOKEN" in text:
        yield from _in_tables(text)


def _in_tables(text: str) -> Iterator[tuple[int, int]]:
    """The cells under a heading such as `password`, for as long as the rows have as many cells as the headings."""
    columns: dict[int, Strength] = {}
    separator, width, at = "", 0, 0
    for line in text.split("\n"):
        if columns and len(pieces := re.split(separator, line)) == width:
            for n, trust in columns.items():
                cell = pieces[n].strip(' "\r')
                start = at + len("".join(pieces[:n])) + pieces[n].index(cell)
                yield from [(start, start + len(cell))] if is_secret(cell, trust) else ()
        elif line.strip("-+|: "):
            heading = _HEADING.fullmatch(line) if len(line) < 500 else None
            separator = f"({re.escape(heading[1])})" if heading and heading[1] else "(  +)"
            names = [strength(name.strip(' "\r')) for name in re.split(separator, line)] if heading else []
            width, columns = len(names), {n: _IN_A_CELL[name] for n, name in enumerate(names) if name in _IN_A_CELL}
        at += len(line) + 1


@cache
def _compiled(form: str) -> re.Pattern[str]:
    return re.compile(re.sub("|".join(_PARTS), lambda part: f"(?:{_PARTS[part[0]]})", form), re.I | re.M)
