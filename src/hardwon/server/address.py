"""Tells whoever started the server where its dashboard is."""

import logging
import sys

from hardwon.server.dashboard import PATH
from hardwon.server.settings import ServerSettings

log = logging.getLogger("hardwon.server")

_OWN_END = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
"""A browser cannot open an address that stands for every interface."""


def of_dashboard(settings: ServerSettings, port: int) -> str:
    host = _OWN_END.get(settings.host, settings.host)
    origin = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    return f"{settings.path_prefix}{PATH}/ on the proxy for {origin}" if settings.path_prefix else f"{origin}{PATH}/"


def announce(settings: ServerSettings, port: int) -> None:
    """In plain words on a terminal. Elsewhere it is a line of the log, since scripts read the token from the output."""
    sentence = f"The dashboard is at {of_dashboard(settings, port)}"
    if sys.stdout and sys.stdout.isatty():
        print(sentence, flush=True)
    else:
        log.info(sentence)
