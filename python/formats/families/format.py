"""How a format lays out a whole conversation: turns, tools, results and the prompt's rules.

Turns are templates in the style of `reply.py`, whose slots say what stands there:

    {system}  {user}  {assistant}  {results}  {tools}

`{any}` is for reading only: it skips text that is no content, such as a date.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from msgspec import Struct

from formats.conversation import Envelope, Message
from formats.errors import UsageError
from formats.families.declarations import Declarations
from formats.families.history import Arrangement, HistoryRule, since_last_user
from formats.families.reply import Reply, Spellings, spellings

_T = TypeVar("_T")

# What stands between two turns in place of the first one's closer and the second one's opener.
# The key is their roles. The first may also be "start", or "calls" for a turn with calls, and
# the second "end". An assistant turn that is left with no opener has no blank or prefill either.
Borders = Mapping[tuple[str, str], tuple[str, str]]


class Head(Struct, frozen=True):
    """What follows `Format.begin`, by whether there is opening `{system}` text and `{tools}`."""

    system: str
    tools: str
    both: str
    neither: str = ""


class Insert(Struct, frozen=True):
    """The `{tools}`, where a format puts them before a user's turn and not in the head.

    With a `{user}` slot, `turn` takes the place of that turn.
    """

    before: Literal["first", "last"]
    turn: str
    without_tools: str = ""


class Results(Struct, frozen=True):
    """A result is its `{content}`, and may have its call's `{name}`, `{id}` and `{index}`."""

    result: Spellings
    # What surrounds a run of `{results}`.
    section: str = "{results}"
    separator: str = ""
    failed: str | None = None
    # `result` and `failed` for content that must be written as a JSON string.
    escaped: tuple[str, str] | None = None
    # Content is written as it is, as a JSON string, or as the JSON value that it spells, if any.
    content: Literal["text", "string", "value"] = "text"
    # Results with an `{id}` keep their own order, unless this is set. All others follow the calls.
    in_call_order: bool = False


class Layout(Struct, frozen=True):
    """What an assistant turn has around the reasoning, text and calls of its `Reply`."""

    # Stands in place of the reasoning of a turn that has none.
    blank: str = ""
    # Padding: before reasoning and text, before calls, and between text and calls.
    lead: str = ""
    before_calls: str = ""
    after_text: str = ""
    # Markers around the text, even if it is empty. The reply lists them as `ignored`.
    around_text: tuple[str, str] = ("", "")
    # The section of `{calls}` after text, where the usual one is read only at the start.
    section_after_text: str | None = None
    # What a `{gap}` is written as.
    gap: str = ""
    # What ends a generated turn without calls and with, if that is not the turn's closer.
    endings: tuple[str, str] | None = None


class Prompting(Struct, frozen=True):
    """How a prompt differs from a transcript, which keeps everything as it is."""

    keeps: HistoryRule = since_last_user
    # Follows the opener of the turn that the model is to write.
    prefill: str = ""
    # Gives all that follows the last message's content, or None for the usual.
    cue: Callable[[Sequence[Message]], str | None] | None = None
    # These replace `Layout.blank` where the history rule keeps reasoning: in any turn, and in the
    # last message.
    empty: str | None = None
    empty_last: str | None = None
    # Heads for a conversation with no system text, without tools and with.
    default_heads: tuple[str, str] | None = None
    # Roles other than the assistant's whose text loses its outer whitespace.
    trims: tuple[str, ...] = ()
    # Trims an assistant turn. It takes and gives reasoning and text, and is told if there are
    # calls. Reasoning is None in a turn that has neither reasoning nor a blank.
    tidy: Callable[[str | None, str, bool], tuple[str | None, str]] | None = None
    # If not None, text that opens with the reasoning region is taken for reasoning and text.
    # The reasoning loses these characters at both ends.
    unwraps: str | None = None
    arrange: Arrangement | None = None
    borders: Borders = {}
    # The roles of the turns that an `Insert` may go before.
    insert_before: tuple[str, ...] = ("user",)
    # Without this, a turn is written as its reasoning, then its text, then its calls.
    keeps_order: bool = False
    sorts_keys: bool = False
    # Inline values are spelled `True`, `False` and `None`.
    python_scalars: bool = False


class Format(Struct, frozen=True, kw_only=True):
    """All that there is to know of one format, under one choice of its options."""

    name: str
    summary: str
    reply: Reply
    # Control tokens that frame turns. Content never holds one in text output.
    turn_markers: tuple[str, ...]
    # The format's other tokens. Content may mention them; JSON strings escape them.
    markers: tuple[str, ...] = ()
    # What content may not hold either, although it frames no turn.
    reserved: tuple[str, ...] = ()

    begin: str = ""
    # The first is written. The others are read, being the heads of other options.
    heads: tuple[Head, ...]
    insert: Insert | None = None
    tools: Declarations
    system: str
    user: str
    assistant: str
    layout: Layout = Layout()
    results: Results
    borders: Borders = {}
    # Turns that others write, and that are only read.
    also_read: tuple[str, ...] = ()
    # Brings a transcript's messages into a form that the format can write.
    arrange: Arrangement | None = None
    prompting: Prompting = Prompting()

    # Ids are this many letters and digits.
    id_length: int | None = None
    # Built-in tools by the names that calls give them: those that the head offers, and all.
    builtins: tuple[str, ...] = ()
    known_builtins: tuple[str, ...] = ()
    # Takes a head, and the system text that it ends in. Gives the settings that they show, as in
    # OpenAI Chat, and the rest of that text.
    take_settings: Callable[[str, str], tuple[dict[str, Any], str]] | None = None
    # Gives the format whose head and insert show a request's settings, if it has any to show, and
    # the settings that are left. The registry sets it.
    for_request: "Callable[[Envelope], tuple[Format | None, Envelope]] | None" = None

    @property
    def holds_reasoning(self) -> bool:
        return bool(self.reply.thinking or self.reply.channels)

    @property
    def reasoning_region(self) -> tuple[str, str]:
        """What is written before reasoning and after it, with its padding."""
        thinking = self.reply.thinking
        before, _, after = (spellings(thinking.region)[0] if thinking else "").partition(
            "{reasoning}"
        )
        return before, after

    @property
    def padding_from_results_to_user(self) -> str:
        """What alone separates them, where a prompt has results and a user's text in one turn."""
        closer, opener = self.prompting.borders.get(("tool", "user"), ("", ""))
        return opener if not closer and opener.isspace() else ""

    @property
    def generation_prompt(self) -> str:
        """What a prompt ends with after a user's turn."""
        return self.assistant.partition("{assistant}")[0] + self.prompting.prefill


def choose(option: str, value: object, choices: Mapping[str, _T]) -> _T:
    """What the value of an option stands for."""
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{option} cannot be {value!r}: choose from {', '.join(choices)}")
    return choices[value]


def one_line(option: str, value: object) -> str:
    """The value of an option that is written into a template, where it must stay plain text."""
    if not isinstance(value, str) or not value.isprintable() or not set(value).isdisjoint("<{"):
        raise UsageError(f"{option} must be one line of text without `<` or `{{`, not {value!r}")
    return value
