"""Lists everything that a program can depend on, one fact a line.

After adding to it on purpose: `python -m tests.release.surface`, which adds the new lines to surface.txt.
"""

import asyncio
import dataclasses
import enum
import inspect
import tempfile
import typing
from importlib import import_module
from pathlib import Path

import pydantic
import typer

import hardwon
import hardwon.decisions
from hardwon.cli.app import app
from hardwon.integrations.mcp import build_server
from hardwon.server.app import create_app
from hardwon.server.settings import ServerSettings

INTEGRATIONS = {
    "langchain": "HardwonMiddleware",
    "openai_agents": "HardwonRunner",
    "pydantic_ai": "HardwonCapability",
}
# surface.txt names a class that is only returned by the package that it was first released in.
RELEASED_IN = {"erasure": "fleet", "holdout": "insight"}
SNAPSHOT = Path(__file__).with_name("surface.txt")


def surface():
    with tempfile.TemporaryDirectory() as folder, hardwon.Store(Path(folder, "store.db")) as store:
        lines = [*python(), *commands(typer.main.get_command(app), "hardwon"), *routes(store), *mcp_tools(store)]
    return sorted({*lines, *(f"env HARDWON_SERVER_{name.upper()}" for name in ServerSettings.model_fields)})


def public_names():
    roots = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (hardwon, hardwon.decisions)
        for name in module.__all__
    }
    for module, name in INTEGRATIONS.items():
        roots[f"hardwon.integrations.{module}.{name}"] = getattr(import_module(f"hardwon.integrations.{module}"), name)
    return roots


def python():
    roots = public_names()
    yield from (f"import {path}" for path in roots)
    waiting, seen = [(path.removeprefix("hardwon."), thing) for path, thing in roots.items()], set(roots.values())
    for path, thing in waiting:
        for fact, annotation in members(path, thing) if inspect.isclass(thing) else function(path, thing):
            yield f"python {fact}"
            for found in classes_in(annotation):
                if found not in seen:
                    seen.add(found)
                    package = found.__module__.split(".")[1]
                    waiting.append((f"<{RELEASED_IN.get(package, package)} {found.__name__}>", found))


def members(path, cls):
    if issubclass(cls, BaseException):
        yield from ((f"{path} is a {base.__name__}", None) for base in cls.__mro__[1:-2])
    elif issubclass(cls, enum.Enum):
        yield from ((f"{path}.{member.name} = {member.value}", None) for member in cls)
    elif issubclass(cls, pydantic.BaseModel):
        yield from ((f"{path}.{name}", field.annotation) for name, field in cls.model_fields.items())
    elif dataclasses.is_dataclass(cls):
        yield from ((f"{path}.{name}", hint) for name, hint in hints(cls).items() if not name.startswith("_"))
    elif ours(cls.__init__) and path.rpartition(".")[2] == cls.__name__ and not takes_internals(cls):
        yield from function(path, cls.__init__)
    for name, member in ((name, m) for base in filter(ours, cls.__mro__) for name, m in vars(base).items()):
        member = getattr(member, "__func__", member)
        if not name.startswith(("_", "model_")) and isinstance(member, property):
            yield f"{path}.{name}", hints(member.fget).get("return")
        elif not name.startswith(("_", "model_")) and inspect.isfunction(member):
            yield from function(f"{path}.{name}", member)


def takes_internals(cls):
    return not {"context", "memory"}.isdisjoint(inspect.signature(cls.__init__).parameters)


def function(path, callable):
    yield f"{path}()", hints(callable).get("return")
    parameters = [p for p in inspect.signature(callable).parameters.values() if p.name not in ("self", "cls")]
    for position, parameter in enumerate(parameters):
        place = f" at {position}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{path}() takes {parameter.name}{place}", None
        if parameter.default is parameter.empty and parameter.kind not in (
            parameter.VAR_KEYWORD,
            parameter.VAR_POSITIONAL,
        ):
            yield f"{path}() requires {parameter.name}", None


def hints(thing):
    try:
        return typing.get_type_hints(thing)
    except NameError:  # imported for type checking only
        return thing.__annotations__


def ours(thing):
    return getattr(thing, "__module__", "").startswith("hardwon")


def classes_in(annotation):
    if inspect.isclass(annotation) and ours(annotation):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from classes_in(inner)


def commands(command, path):
    yield f"command {path}"
    for position, parameter in enumerate(p for p in command.params if p.param_type_name == "argument"):
        yield f"command {path} {'requires' if parameter.required else 'takes'} argument {position}"
    for parameter in (p for p in command.params if p.param_type_name == "option"):
        yield from (f"command {path} takes {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
        yield from [f"command {path} requires {parameter.opts[0]}"] * parameter.required
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def routes(store):
    document = create_app(store).openapi()
    schemas = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield from (f"{route} takes {given['name']}" for given in operation.get("parameters", ()))
            answers = [answer for status, answer in operation["responses"].items() if status.startswith("2")]
            yield from (f"{route} takes body.{name}" for name in fields(operation.get("requestBody"), schemas))
            yield from (f"{route} gives {name}" for name in fields(answers, schemas))


def fields(node, schemas, depth=2):
    if isinstance(node, dict) and "$ref" in node:
        node = schemas[node["$ref"].rpartition("/")[2]]
    if isinstance(node, dict) and "properties" in node:
        for name, inner in node["properties"].items() if depth else ():
            yield name
            yield from (f"{name}.{field}" for field in fields(inner, schemas, depth - 1))
    elif isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from fields(inner, schemas, depth)


def mcp_tools(store):
    for tool in asyncio.run(build_server(lambda *_, **__: store).list_tools()):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name} takes {name}" for name in tool.input_schema["properties"])


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted({*SNAPSHOT.read_text().splitlines(), *surface()})))
