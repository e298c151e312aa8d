"""How a format spells what the model generates: reasoning, text and calls.

Syntax is written as templates that look like the format, with slots in braces:

    {calls}  {name}  {id}  {index}  {arguments}  {key}  {value}  {type}  {reasoning}  {gap}

Line breaks are padding. They are rendered as written, and on input any whitespace or none may
stand there, as it may between two tags and at a `{gap}`, which renders as nothing. Only the
padding next to a `{value}` is exact: the value loses that much and no more.

Wherever a tuple of templates is given, the first is rendered and all are read.
"""

from msgspec import Struct

Spellings = str | tuple[str, ...]

SLOTS = ("calls", "name", "id", "index", "arguments", "key", "value", "type", "reasoning", "gap")


class Json(Struct, frozen=True):
    """`{arguments}` is a JSON object."""

    compact: bool = False


class JsonEnvelope(Struct, frozen=True):
    """`{arguments}` is a JSON object that holds the tool's name and its arguments."""

    name_key: str = "name"
    arguments_key: Spellings = ("arguments", "parameters")
    # Rendered only if set; an "id" is always read.
    id_key: str | None = None


class Tagged(Struct, frozen=True):
    """`{arguments}` is a run of parameters, each a `{key}` and a `{value}` between tags."""

    # The value is an inline string or JSON, as the tool's schema says.
    inline: Spellings = ()
    # The tag itself says that the value is an inline string, or that it is JSON.
    string: Spellings = ()
    json: Spellings = ()
    separator: str = ""
    # `True`, `False` and `None` are read where the schema admits them and no string.
    python_scalars: bool = False
    # A value whose closer is missing ends at the next parameter, or at the end of its call.
    recovers_closers: bool = False
    # Names and keys take JSON escapes, so that they can hold any character.
    escapes_names: bool = False
    # Or they have these characters replaced, in this order.
    entities: tuple[tuple[str, str], ...] = ()


class Literals(Struct, frozen=True):
    """`{arguments}` is written in a literal syntax that resembles JSON."""

    quotes: Spellings
    # Strings take Python's backslash escapes. Without, they are verbatim.
    escapes: bool = False
    # Keys need no quotes.
    bare_keys: bool = False
    # The outermost object is `(key=value, ...)`.
    keywords: bool = False
    true: Spellings = "true"
    false: Spellings = "false"
    null: Spellings = "null"


Notation = Json | JsonEnvelope | Tagged | Literals


class Calls(Struct, frozen=True):
    """A call is delivered at the end of its template.

    A spelling that opens with no marker, only a bracket, is read at the start of a reply and
    straight after another call, and is text if it does not go on like a call.
    """

    call: Spellings
    arguments: Notation
    # What surrounds a run of `{calls}`. A call outside it is doubtful.
    section: Spellings = ()
    separator: Spellings = ""
    # Calls are delivered only when their section closes.
    waits_for_section: bool = False
    # A call's id, where the format makes it from `{name}` and `{index}`.
    id: str | None = None
    # An opener in mid-sentence, with prose after it, is a mention and stays text.
    allows_mentions: bool = True


class Thinking(Struct, frozen=True):
    """The region that holds `{reasoning}`. Only the spelling that opened it closes it."""

    region: Spellings
    trim: bool = True
    # It may open at the start of any line, not only at the start of the reply.
    reopens: bool = False
    # Markers that end it although its closer is missing.
    also_closed_by: tuple[str, ...] = ()
    # A call in reasoning that never closes is a call, not a doubtful one.
    closed_by_call: bool = False


class Channels(Struct, frozen=True):
    """A reply is a run of messages, whose headers say what each body is.

    A message with a recipient is a call, and its body is `Calls.call`.
    """

    start: str
    channel: str
    content_type: str
    body: str
    end: tuple[str, ...]
    role: str
    recipient: str
    # The namespace of the caller's tools. Any other recipient is a built-in.
    namespace: str
    reasoning: tuple[str, ...]
    text: tuple[str, ...]
    # Recipients that make no call, and built-ins whose body is free text.
    audience: tuple[str, ...] = ()
    freeform: tuple[str, ...] = ()


class Reply(Struct, frozen=True):
    calls: Calls
    stop: tuple[str, ...]
    thinking: Thinking | None = None
    channels: Channels | None = None
    # A completion's text loses its outer whitespace, and so the padding around its calls.
    trim: bool = True
    # Markers that only frame the text.
    ignored: tuple[str, ...] = ()


def spellings(templates: Spellings) -> tuple[str, ...]:
    return (templates,) if isinstance(templates, str) else templates


def is_marker(word: object) -> bool:
    """A lone bracket or comma is too common in prose to mark anything."""
    return isinstance(word, str) and len(word.encode()) > 1


def split(template: str) -> list[str]:
    """Cuts a template into fixed text and slot names, which alternate: text stands at both ends."""
    first, *rest = template.split("{")
    pieces = [first]
    for piece in rest:
        slot, brace, text = piece.partition("}")
        if brace and slot in SLOTS:
            pieces += (slot, text)
        else:
            pieces[-1] += "{" + piece
    return pieces
