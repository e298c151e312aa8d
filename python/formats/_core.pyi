from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, final

from formats.completion import Completion, Problem
from formats.conversation import ToolCall

__version__: str

@final
class TextDelta:
    __match_args__ = ("text",)
    def __new__(cls, text: str) -> TextDelta: ...
    @property
    def text(self) -> str: ...

@final
class ReasoningDelta:
    __match_args__ = ("text",)
    def __new__(cls, text: str) -> ReasoningDelta: ...
    @property
    def text(self) -> str: ...

@final
class CallStart:
    """Opens a call. One is open at a time; a withdrawn call's index is not used again."""

    __match_args__ = ("index", "id", "name")
    def __new__(cls, index: int, id: str, name: str) -> CallStart: ...
    @property
    def index(self) -> int: ...
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...

@final
class ArgumentsDelta:
    """JSON text in every format. The closing brace comes only with the `CallEnd`."""

    __match_args__ = ("index", "text")
    def __new__(cls, index: int, text: str) -> ArgumentsDelta: ...
    @property
    def index(self) -> int: ...
    @property
    def text(self) -> str: ...

@final
class CallEnd:
    __match_args__ = ("index", "call")
    def __new__(cls, index: int, call: ToolCall) -> CallEnd: ...
    @property
    def index(self) -> int: ...
    @property
    def call(self) -> ToolCall: ...

_Event = TextDelta | ReasoningDelta | CallStart | ArgumentsDelta | CallEnd | Problem

@final
class Signature:
    """What the engine needs to know of a tool: the JSON types that each parameter admits.

    A parameter is `(types, strings)`: type names such as `"integer"`, and the string constants
    that stay strings although they look like another admitted type. `other` are the types of
    undeclared parameters; None admits all.
    """

    def __new__(
        cls,
        parameters: Mapping[str, tuple[Iterable[str], Iterable[str]]],
        other: Iterable[str] | None = None,
        freeform: bool = False,
    ) -> Signature: ...
    def keeps_string(self, key: str, text: str) -> bool:
        """Whether `text`, standing inline as the value of `key`, is read as that string."""
    def keeps_json(self, key: str, text: str) -> bool:
        """Whether the JSON `text`, standing inline as the value of `key`, is read as JSON."""

# Gives None for a tool that was not offered.
_Signatures = Mapping[str, Signature | None]

@final
class Vocabulary:
    """The bytes of each token id (None for a gap), and the ids of the control tokens."""

    def __new__(cls, tokens: Sequence[bytes | None], control: Iterable[int]) -> Vocabulary: ...

@final
class Engine:
    """One format's compiled tables. Immutable, and safe to share between threads."""

    def __new__(cls, tables: str, max_depth: int, max_call_bytes: int) -> Engine: ...
    def parse(
        self,
        text: str | bytes,
        signatures: _Signatures | None,
        in_reasoning: bool,
        header: str,
        has_begun: bool,
        finish_reason: str | None,
        /,
    ) -> Completion: ...
    def parse_turn(
        self, text: str, signatures: _Signatures | None, in_reasoning: bool, header: str, /
    ) -> Completion:
        """Reads one assistant turn of a transcript, which its caller has cut out.

        Nothing is trimmed, and stop tokens are text. What would be a `Problem` is listed and
        stays text too, except that a call after an unclosed code fence, or to a built-in, is a
        call. Calls have only the ids written in the text.
        """
    def parser(
        self,
        signatures: _Signatures | None,
        in_reasoning: bool,
        header: str,
        has_begun: bool,
        vocabulary: Vocabulary | Callable[[], Vocabulary] | None,
        /,
    ) -> Parser: ...

@final
class Parser:
    def feed(self, chunk: str | bytes, /) -> list[_Event]: ...
    def feed_tokens(self, ids: Iterable[int], /) -> list[_Event]: ...
    def finish(self, finish_reason: str | None = "stop") -> list[_Event]: ...
    @property
    def completion(self) -> Completion: ...

class Framer:
    """The base of the wire writers. A subclass has `_begin()` and `_write(event)`, giving bytes."""

    # Until this is set, `write` calls `_begin` first.
    _is_open: bool
    # Deltas of this kind are only framed. Other events go to `_write`.
    _flowing: type | None
    # Each `ArgumentsDelta` is passed over.
    _holds_arguments: bool
    # The next frame's number.
    _sequence: int
    def write(self, events: Iterable[_Event], /) -> bytes:
        """The server-sent events for these parser events; empty if there is nothing to send."""
    def _set_frame(
        self, head: bytes, tail: bytes, /, *, lead: bytes | None = None, label: bytes | None = None
    ) -> None:
        """A frame is `lead`, `head`, the text as JSON, `label` with the frame's number, `tail`."""
    def _delta(self, text: str, /) -> bytes: ...
    def _keep_text(self) -> None: ...
    def _take_text(self) -> str:
        """The text that has been framed since `_keep_text`."""

@final
class Markers:
    """A set of strings to look for."""

    def __new__(cls, markers: Sequence[str]) -> Markers: ...
    def find(self, text: str, /) -> str | None:
        """The first marker in `text`. Raises `UnicodeEncodeError` on a lone surrogate."""

@final
class Splitter:
    """Finds a tokenizer's added tokens, none of which is empty."""

    def __new__(cls, tokens: Sequence[str]) -> Splitter: ...
    def split(self, text: str, /) -> list[str]:
        """Other text and tokens in turn, with other text at both ends. The longest token wins."""

def encode_o200k(text: str, /) -> list[int]:
    """The ids of ordinary text in the `o200k_base` vocabulary."""

def o200k_tokens() -> list[bytes]:
    """The bytes of each ordinary token of `o200k_base`, by id."""

def dumps(value: Any, compact: bool = False, /) -> str:
    """As `json.dumps(value, ensure_ascii=False, allow_nan=False)`, with its errors."""

def loads(text: str, /) -> Any:
    """Reads JSON as the engine does. A repeated key or an overflow is a `ValueError` too."""

def new_call_id() -> str: ...
