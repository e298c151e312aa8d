"""The conversation model, which every shape and format is read into and written from."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, field

Role = Literal["system", "developer", "user", "assistant", "tool"]


class Envelope(Struct, frozen=True):
    """What a shape holds beside content. Only that same shape writes it back.

    `style` names which of the shape's spellings was used. `source` is the data as it stood, which
    is written back as long as it still reads as the same content.
    """

    shape: str
    fields: dict[str, Any]
    style: str | None = None
    source: Any = None


class Text(Struct, frozen=True):
    text: str
    envelope: Envelope | None = None


class Reasoning(Struct, frozen=True):
    """Signatures and encrypted reasoning stay in the envelope, so `text` may be empty."""

    text: str
    envelope: Envelope | None = None


class Media(Struct, frozen=True):
    """An image, sound or file, given by `url` (a `data:` URL if inline) or a provider's id."""

    kind: Literal["image", "audio", "file"]
    url: str | None = None
    filename: str | None = None
    envelope: Envelope | None = None


class Hosted(Struct, frozen=True):
    """A provider-run tool, or its call or result. Only its own shape can hold it."""

    kind: str
    envelope: Envelope


class ToolCall(Struct, frozen=True):
    """A call. `raw` is the text of its arguments, or None where they came as an object.

    | `form`      | `raw`                       | `arguments`       |
    |-------------|-----------------------------|-------------------|
    | `json`      | JSON text                   | its value         |
    | `freeform`  | any text                    | `{"input": raw}`  |
    | `malformed` | text that is no JSON object | `{}`              |

    The parser never yields a malformed call; logs hold them.
    """

    name: str
    arguments: dict[str, Any]
    id: str | None = None
    raw: str | None = None
    form: Literal["json", "freeform", "malformed"] = "json"
    envelope: Envelope | None = None


class ToolResult(Struct, frozen=True):
    parts: tuple[Text | Media | Hosted, ...]
    call_id: str | None = None
    name: str | None = None
    failed: bool = False
    envelope: Envelope | None = None

    @property
    def text(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Text)])


Part = Text | Reasoning | Media | Hosted | ToolCall | ToolResult


class Message(Struct, frozen=True):
    """One turn. Calls and reasoning stand in assistant turns, and results in tool turns.

    A `weight` of 0 keeps an assistant turn out of the loss.
    """

    role: Role
    parts: tuple[Part, ...]
    name: str | None = None
    weight: float | None = None
    envelope: Envelope | None = None

    @property
    def text(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def reasoning(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Reasoning)])

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]


class Tool(Struct, frozen=True):
    """A tool's definition. `parameters` is its schema as written, Python-style types and all.

    `definition` is the OpenAI Chat dictionary that the tool was read from, if it was: prompts
    show it with its own keys in their own order. A `freeform` tool takes text, not an object.
    """

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None
    freeform: bool = False
    definition: dict[str, Any] | None = None
    envelope: Envelope | None = None


class Conversation(Struct, frozen=True):
    """Messages and the tools on offer.

    `metadata` holds a record's own keys (id, source, reward), which every conversion passes on.
    """

    messages: tuple[Message, ...]
    tools: Sequence[Tool] = ()
    hosted_tools: tuple[Hosted, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    envelope: Envelope | None = None
