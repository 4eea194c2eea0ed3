"""The formats that are read: ours, and those that installed packages add."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from hardwon.errors import InvalidInput
from hardwon.ingest.formats import atif, browser_use, claude_code, codex, otlp, plain
from hardwon.ingest.protocol import LogFormat, RecordFormat, TraceFormat

ENTRY_POINT_GROUP = "hardwon.formats"

# A record goes to the first format that recognises it, so the less particular ones come last.
_BUILT_IN: list[tuple[TraceFormat, str]] = [
    (atif, "atif"),
    (browser_use, "browser-use"),
    (otlp, "otlp otel-genai openinference"),
    (plain, "plain openai-chat openai-responses anthropic langchain"),
    (codex, "codex"),
    (claude_code, "claude-code"),
]


@cache
def formats() -> dict[str, TraceFormat]:
    """By name, in the order in which they are tried. An installed format comes first, and may replace one of ours."""
    installed = {point.name: _loaded(point) for point in entry_points(group=ENTRY_POINT_GROUP)}
    ours = {name: format for format, names in _BUILT_IN for name in names.split() if name not in installed}
    return installed | ours


def _loaded(point: EntryPoint) -> TraceFormat:
    plugin = f"The format {point.name!r} ({point.value})"
    try:
        format = point.load()
    except Exception as error:
        raise InvalidInput(f"{plugin} cannot be loaded: {error!r}. Mend or uninstall its package.") from error
    if not isinstance(format, RecordFormat | LogFormat):
        raise InvalidInput(f"{plugin} needs `recognises`, and `read` or `Reader`. Mend or uninstall its package.")
    return format
