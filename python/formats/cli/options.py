"""Options that several commands share. Each decorator passes its command one ready argument."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
import msgspec

from formats import registry
from formats.datasets.files import STANDARD_STREAM, find_files
from formats.datasets.writing import check_targets
from formats.errors import FormatsError, UsageError
from formats.losses import KINDS, read_kinds

if TYPE_CHECKING:
    from formats.codec import Codec
    from formats.datasets.loader import Loader
    from formats.datasets.records import Record
    from formats.tools import Toolset

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_TOOL_FILES = "formats.tool_files"


def bundle(argument: str, build: Command, *options: Decorator) -> Decorator:
    """Adds `options`, and passes on as `argument` what `build` makes of their values."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**values: Any) -> Any:
            built = build(**{name: values.pop(name) for name in names})
            return command(**values, **{argument: built})

        parameters = call.__dict__.setdefault("__click_params__", [])
        known = len(parameters)
        for option in reversed(options):
            option(call)
        names = [parameter.name for parameter in parameters[known:]]
        return call

    return decorate


class Target(msgspec.Struct, frozen=True):
    """A format or shape, by name or by model, and the options given for it."""

    name: str | None
    model: str | None
    options: dict[str, Any]

    def codec(self, default: str | None = None) -> "Codec":
        if self.model:
            return registry.for_model(self.model, **self.options)
        if name := self.name or default:
            return registry.get(name, **self.options)
        flag = next(p.opts[0] for p in _parameters() if p.name == "format_name")
        raise UsageError(f"name a format with {flag} or --model: `formats list` shows them")

    def tokenizer(self, named: str | None) -> str | None:
        """The tokenizer `named`, or else the model's, unless its format has one built in."""
        return named or (
            self.model if self.model and not self.codec().format.reply.channels else None
        )


def _parameters() -> list[click.Parameter]:
    return click.get_current_context().command.params


def _target(format_name: str | None, model: str | None, settings: tuple[str, ...]) -> Target:
    if format_name and model:
        raise UsageError("--model chooses the format, so give one or the other")
    return Target(format_name and format_name.lower(), model, dict(map(_setting, settings)))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--option {text}: write KEY=VALUE, as in thinking=false")
    key = key.replace("-", "_")
    with suppress(ValueError, RecursionError):
        return key, msgspec.json.decode(value.lower() if value in ("True", "False") else value)
    return key, value


def _format_flags(flags: tuple[str, ...], about: str) -> tuple[Decorator, ...]:
    flags = tuple(dict.fromkeys((*flags, "--format", "-f")))
    return (
        click.option(*flags, "format_name", metavar="NAME", help=about),
        click.option("--model", "-m", metavar="ID", help="Use the format of this model."),
        click.option(
            "--option",
            "-O",
            "settings",
            metavar="KEY=VALUE",
            multiple=True,
            help="An option of the format, such as thinking=false. May be repeated.",
        ),
    )


def target_options(*flags: str, about: str) -> Decorator:
    """`--format` and its other `flags`, `--model` and `--option`, none of them required."""
    return bundle("target", _target, *_format_flags(flags, about))


def codec_options(*flags: str) -> Decorator:
    """As `target_options`, for a command that must have a format."""
    about = "The format: see `formats list`."
    return bundle("codec", lambda **values: _target(**values).codec(), *_format_flags(flags, about))


def read_tools(path: str) -> "Toolset":
    """The tools in a file: definitions in any provider's form, or a record that offers them."""
    from formats.datasets.toolfile import read_tools

    try:
        return read_tools(path)
    except FormatsError as error:
        raise UsageError(str(error)) from None


def _tools(context: click.Context, _: click.Parameter, path: str | None) -> "Toolset | None":
    if path is None:
        return None
    context.meta[_TOOL_FILES] = find_files([path])
    return read_tools(path)


def check_outputs(files: Sequence[str], *outputs: str | None) -> None:
    """Refuses to write over one of `files`, or over the file of `--tools`."""
    check_targets([*files, *click.get_current_context().meta.get(_TOOL_FILES, ())], *outputs)


tools_option: Decorator = click.option(
    "--tools",
    metavar="FILE",
    callback=_tools,
    help="Tool definitions, in any provider's form.",
)

prompt_option: Decorator = click.option(
    "--prompt",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False),
    help="The prompt or its tail, which says whether reasoning is already open.",
)

drop_option: Decorator = click.option(
    "--drop",
    metavar="KIND,...",
    multiple=True,
    callback=lambda _context, _parameter, kinds: read_kinds(",".join(kinds)),
    help=f"Leave out content of these kinds: {', '.join(KINDS)}.",
)

tokenizer_option: Decorator = click.option(
    "--tokenizer",
    metavar="ID|FOLDER",
    help="A Hugging Face id or a folder. Defaults to that of --model; harmony needs none.",
)


def output_option(about: str) -> Decorator:
    path = click.Path(allow_dash=True, readable=False)
    return click.option(
        "--output", "--out", "-o", metavar="OUT", type=path, default=STANDARD_STREAM, help=about
    )


class Source(msgspec.Struct, frozen=True):
    """The input files, and how to read their records: `loader.load(record)`."""

    files: list[str]
    loader: "Loader"

    def records(self) -> Iterator["Record"]:
        from formats.datasets.reading import read_records

        return read_records(self.files)


def standard_input() -> str:
    """The path to read when none is given. Waiting on a keyboard would look like a hang."""
    if os.isatty(0):
        raise click.UsageError("name an input file, or pipe one in")
    return STANDARD_STREAM


def _source(
    paths: tuple[str, ...], shape: str | None, messages_key: str | None, tools: "Toolset | None"
) -> Source:
    from formats.datasets.loader import Loader
    from formats.shapes.loading import check_name

    if shape := shape and shape.lower():
        check_name(shape)
    return Source(find_files(paths or [standard_input()]), Loader(shape, tools, messages_key))


source_options = bundle(
    "source",
    _source,
    click.argument("paths", metavar="[IN]...", nargs=-1, type=click.Path(allow_dash=True)),
    click.option(
        "--from", "shape", metavar="NAME", help="The input's shape or format. Detected by default."
    ),
    click.option("--messages-key", metavar="KEY", help="The key that holds a record's messages."),
    tools_option,
)
