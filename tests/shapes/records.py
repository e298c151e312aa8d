"""Short ways to write the messages of a test."""

from formats.conversation import Message, Text, ToolCall, ToolResult


def user(text):
    return Message("user", (Text(text),))


def reply(*parts):
    return Message("assistant", tuple(Text(p) if isinstance(p, str) else p for p in parts))


def call(name, id=None, **arguments):
    return ToolCall(name, arguments, id)


def result(text, id=None, name=None):
    return Message("tool", (ToolResult((Text(text),), id, name),))


def outline(conversation):
    """Each message as its role and parts, without any envelope."""
    return [(message.role, *map(sketch, message.parts)) for message in conversation.messages]


def sketch(part):
    match part:
        case Text():
            return part.text
        case ToolCall():
            return {part.name: part.raw if part.form != "json" else part.arguments}
        case ToolResult():
            return list(map(sketch, part.parts))
    kind = type(part).__name__.lower()
    return f"{kind}: {part.text if kind == 'reasoning' else getattr(part, 'url', part.kind)}"
