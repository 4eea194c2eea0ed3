"""Takes a tool's own words out of the wrappers that protocols and agent harnesses put around them."""

import re
from dataclasses import dataclass
from typing import Any

from hardwon.ingest.cut_json import beginning_of
from hardwon.traces.values import as_dict, as_text, clean, dicts_in, first, parsed, parsed_or_printed

_MAX_LAYERS = 32

HTTP_STATUS_KEYS = ("status_code", "statusCode", "http_status", "httpStatus", "status")
EXIT_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
_OUTPUT_KEYS = ("stdout", "stderr", "output", "aggregated_output", "error")
_BODY_KEYS = ("body", "text", "json", "content", "data", "response", "error", "message", "detail")
_HTTP_KEYS = {*HTTP_STATUS_KEYS, *_BODY_KEYS, "headers", "url", "method", "ok", "reason", "statusText", "elapsed"}
_MCP_KEYS = {"content", "isError", "is_error", "structuredContent", "structured_content", "_meta", "meta", "resultType"}
_ERROR_KEYS = {"error", "message", "code", "type", "success", "ok", "status", "jsonrpc", "id", "request_id"}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_MEDIA_BLOCKS = ("image", "input_image", "image_url", "audio", "document", "input_file", "resource_link")

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b")
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,10})</returncode>")
_EXIT_CODE_FIRST = re.compile(r"(?:Error: )?Exit code:? (-?\d{1,10})(?:\n|\Z)(?:(?:Wall time: .*\n)?Output:(?:\n|\Z))?")
_EXIT_CODE_LAST = re.compile(
    r"(?:\A|\n)[\[(]?(?:(?:The )?(?:command|process) (?:finished|completed|exited|failed) with (?:exit )?code"
    r"|exit code):? (-?\d{1,10})\.?[\])]?\Z",
    re.I,
)
_CHUNK_HEADER = re.compile(
    r"(?:(?:Chunk ID:|Wall time:?|Process exited|Process running|Original token count:|Total output lines:|Exit code:"
    r"|Script (?:completed|failed))[^\n]{0,100}\n){1,8}Output:(?:\n|\Z)"
)
_STILL_RUNNING = re.compile(r"Process running with session ID \d{1,10}\n")
_HEADER_CODE = re.compile(r"(?:exited with code|Exit code:) (-?\d{1,10})")
# What the OpenAI Agents SDK tells the model of an exception. Newer versions leave the exception out.
_CAUGHT = re.compile(r"An error occurred while running the tool\.(?: Please try again\.)?(?: Error: |\Z)")
_MCP_REPR = re.compile(r"(?:CallToolResult\()?(?:_?meta=None,? )?content=\[TextContent\(")
_REPR_TEXT = re.compile(r"""TextContent\(type='text', text=(?:'((?:[^'\\]++|\\.)*+)|"((?:[^"\\]++|\\.)*+))""")
_REPR_ESCAPE = re.compile(r"""\\([nrt\\'"])""")


@dataclass(frozen=True)
class Unwrapped:
    text: str
    flag: bool | None = None
    """Whether the envelope says that the call failed."""
    exit_code: int | None = None
    http_status: int | None = None
    record: dict[str, Any] | None = None
    """The text as data, where it is an object."""
    items: list[Any] | None = None
    """The text as data, where it is a list."""


def unwrap(value: Any) -> Unwrapped:
    """Peels until nothing is left to peel, so unwrapping the text again changes nothing."""
    text, layers, data = _tidy(as_text(value)), [], None
    for _ in range(_MAX_LAYERS):
        data = _as_data(text)
        layer = _peel_data(data) if isinstance(data, dict | list) else _peel_text(text)
        if layer is None:
            break
        layers.append(layer)
        text = _tidy(layer.text)
    flags = [layer.flag for layer in layers if layer.flag is not None]
    exit_code = next((layer.exit_code for layer in layers if layer.exit_code is not None), None)
    status = next((layer.http_status for layer in layers if layer.http_status), None)
    if status and status >= 400 and not text.startswith(f"HTTP {status}"):
        text = f"HTTP {status}: {text}".removesuffix(": ")
    items = data if isinstance(data, list) and dicts_in(data) else None
    return Unwrapped(text, any(flags) if flags else None, exit_code, status, as_dict(data) or None, items)


def http_status(record: dict[str, Any]) -> int | None:
    return next((code for key in HTTP_STATUS_KEYS if 100 <= (code := _integer(record.get(key)) or 0) < 600), None)


def _integer(value: Any) -> int | None:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,10}", value):
        return int(value)
    return value if type(value) is int and abs(value) < 2**32 else None


def _tidy(text: str) -> str:
    text = _TERMINAL_CODES.sub("", clean(text))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _as_data(text: str) -> Any:
    data = parsed_or_printed(text)
    return (beginning_of(text) or text) if data is text else data


def _peel_data(data: dict[str, Any] | list[Any]) -> Unwrapped | None:
    if isinstance(data, list):
        if (text := _blocks(data)) is not None:
            return Unwrapped(text, any(first(block, "isError", "is_error") is True for block in data) or None)
        only = as_dict(data[0]) if len(data) == 1 else {}
        return _mcp_result(only) or _error_report(only)
    return _mcp_result(data) or _process(data) or _http_response(data) or _error_report(data) or _lone_value(data)


def _blocks(blocks: list[Any]) -> str | None:
    """The text of a list of content blocks, or None if it is some other list."""
    texts = []
    for block in map(as_dict, blocks):
        kind = block.get("type")
        if kind in _TEXT_BLOCKS and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif kind == "resource" and "resource" in block:
            texts.append(as_text(first(as_dict(block["resource"]), "text", "uri")))
        elif kind in _MEDIA_BLOCKS and block.keys() & {"source", "data", "image_url", "uri", "file_id", "base64"}:
            texts.append(f"[{kind}]")
        else:
            return None
    return "\n".join(texts) if texts else None


def _mcp_result(data: dict[str, Any]) -> Unwrapped | None:
    flag, content = first(data, "isError", "is_error"), data.get("content")
    text = _blocks(content) if isinstance(content, list) else None
    if "content" not in data or not (isinstance(flag, bool) or (text is not None and data.keys() <= _MCP_KEYS)):
        return None
    body = text or content or first(data, "structuredContent", "structured_content")
    return Unwrapped(as_text(body), flag if isinstance(flag, bool) else None)


def _process(data: dict[str, Any]) -> Unwrapped | None:
    details = {**as_dict(data.get("metadata")), **as_dict(data.get("outcome")), **data}
    code = _integer(first(details, *EXIT_CODE_KEYS))
    has_output = any(key in data for key in _OUTPUT_KEYS[:-1]) or data.keys() <= {*EXIT_CODE_KEYS, "error"}
    if not (code is not None and has_output) and not {"stdout", "stderr"} <= data.keys():
        return None
    parts = dict.fromkeys(as_text(data[key]).strip() for key in _OUTPUT_KEYS if data.get(key))
    timed_out = details.get("type") == "timeout" or details.get("timed_out") is True
    return Unwrapped("\n".join(parts), flag=timed_out or None, exit_code=code)


def _http_response(data: dict[str, Any]) -> Unwrapped | None:
    status = http_status(data)
    if status is None or not data.keys() <= _HTTP_KEYS:
        return None
    parts = [as_text(data[key]) for key in _BODY_KEYS if data.get(key) not in (None, "")]
    if status < 400 and (len(parts) != 1 or data.get("error")):
        return None
    return Unwrapped(": ".join(parts) or as_text(first(data, "reason", "statusText")), http_status=status)


def _error_report(data: dict[str, Any]) -> Unwrapped | None:
    """An object that holds an error and nothing else worth keeping."""
    error = data.get("error")
    if not error or not data.keys() <= _ERROR_KEYS or ("id" in data and "jsonrpc" not in data):
        return None
    if data.get("success") is True or data.get("ok") is True:
        return None
    if isinstance(error, dict) and error.keys() <= _ERROR_KEYS and isinstance(error.get("message"), str):
        parts = [first(error, "code", "status", "type"), error["message"]]
    elif isinstance(error, str) and not says_no_error(error):
        parts = [data.get("code"), error, data.get("message")]
    else:
        return None
    return Unwrapped(": ".join(dict.fromkeys(as_text(part) for part in parts if part)), flag=True)


def says_no_error(text: str) -> bool:
    return text.strip().lower() in ("", "none", "null", "false", "ok", "0", "no error", "success", "n/a")


def _lone_value(data: dict[str, Any]) -> Unwrapped | None:
    if "jsonrpc" in data and "result" in data:
        return Unwrapped(as_text(data["result"]))
    if data.get("type") in _TEXT_BLOCKS and data.keys() == {"type", "text"}:
        return Unwrapped(as_text(data["text"]))
    if len(data) == 1 and isinstance(inner := first(data, "output", "result"), str | dict):
        return Unwrapped(as_text(inner))
    return None


def _peel_text(text: str) -> Unwrapped | None:
    for tag in ("tool_use_error", "error"):
        if text.startswith(f"<{tag}>") and text.endswith(f"</{tag}>"):
            return Unwrapped(text[len(tag) + 2 : -len(tag) - 3], flag=True)
    if text.startswith('"') and text.endswith('"'):  # a text that was encoded as JSON once too often
        inner = parsed(f"[{text}]")
        if isinstance(inner, list) and len(inner) == 1:
            return Unwrapped(inner[0])
    if match := _CAUGHT.match(text):
        return Unwrapped(text[match.end() :], flag=True)
    if match := _RETURN_CODE.match(text):
        return Unwrapped(_tagged_output(text[match.end() :]), exit_code=int(match[1]))
    if match := _CHUNK_HEADER.match(text):
        code = _HEADER_CODE.search(match[0])
        flag = match[0].startswith("Script failed") or None
        receipt = "".join(_STILL_RUNNING.findall(match[0]))  # kept, for the command's end to be matched with it
        return Unwrapped(receipt + text[match.end() :], flag, int(code[1]) if code else None)
    if match := _EXIT_CODE_FIRST.match(text):
        return Unwrapped(text[match.end() :], exit_code=int(match[1]))
    if match := _EXIT_CODE_LAST.search(text, max(0, len(text) - 80)):
        return Unwrapped(text[: match.start()], exit_code=int(match[1]))
    return _printed_mcp_result(text)


def _tagged_output(text: str) -> str:
    parts = []
    for tag in ("output", "output_head", "output_tail"):
        _, opened, rest = text.partition(f"<{tag}>")
        if opened:
            parts.append(rest.rsplit(f"</{tag}>", 1)[0].strip("\n"))
            if tag == "output":
                break
    return "\n...\n".join(parts) if parts else text


def _printed_mcp_result(text: str) -> Unwrapped | None:
    """What `str()` makes of the Python SDK's result."""
    if not _MCP_REPR.match(text):
        return None
    body = "\n".join(single or double for single, double in _REPR_TEXT.findall(text))
    body = _REPR_ESCAPE.sub(lambda match: {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], match[1]), body)
    return Unwrapped(body, flag=bool(re.search(r"is_?[eE]rror=True", text[-80:])))
