"""The ids of a prompt, whole or grown step by step, and the vocabulary to read the reply with."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from formats._core import Vocabulary
from formats.conversation import Conversation, Text
from formats.errors import UsageError
from formats.families.format import Format
from formats.families.history import SYSTEM_ROLES, after_last
from formats.losses import refusal
from formats.report import Report
from formats.tokens.encoder import encoder_for

if TYPE_CHECKING:
    from formats.render import Renderer
    from formats.render.writer import Starts
    from formats.tools import Tools


def vocabulary(format: Format, tokenizer: Any = None) -> Vocabulary:
    return encoder_for(format, tokenizer).vocabulary


def encode_prompt(
    renderer: "Renderer",
    conversation: Conversation,
    tokenizer: Any = None,
    *,
    tools: "Tools" = None,
    drop: Iterable[str] | str = (),
    report: Report | None = None,
) -> list[int]:
    encoder = encoder_for(renderer.format, tokenizer)
    return encoder.encode(
        renderer.prompt(conversation, tools, drop, report, encoder.safe_in_prompt)
    )


def extend_prompt(
    renderer: "Renderer",
    prompt_ids: Sequence[int],
    sampled_ids: Sequence[int],
    conversation: Conversation,
    tokenizer: Any = None,
) -> list[int]:
    """Both lists as they are, then the ids of what follows the last assistant turn.

    That turn of `conversation` is the one that was sampled. If its stop token is missing, as when
    it was cut off, it is closed.
    """
    format = renderer.format
    encoder = encoder_for(format, tokenizer)
    prompt, sampled = _ids("prompt_ids", prompt_ids), _ids("sampled_ids", sampled_ids)
    ending, border, rest = _after_last_turn(renderer, conversation, encoder.safe_in_prompt)
    ids = encoder.encode([*border, *rest])
    stops = {encoder.control[stop].id for stop in format.reply.stop if stop in encoder.control}
    if sampled and sampled[-1] in stops:
        # It may be the turn's closer, or in some formats the opener of the next.
        shared = len(encoder.encode(border)) + 1
        if sampled[-1] in ids[:shared]:
            del ids[: ids.index(sampled[-1]) + 1]
    elif format.reply.channels:
        ids[:0] = encoder.encode([ending])
    return [*prompt, *sampled, *ids]


def _after_last_turn(
    renderer: "Renderer", conversation: Conversation, control: frozenset[str]
) -> tuple[str, list[str], list[str]]:
    """The last piece of that turn's body, its closer, and all that follows."""
    messages = renderer.prompts.held(conversation, (), None).messages
    end = after_last(messages, lambda message: message.role == "assistant")
    if not end:
        raise UsageError(
            "extend_prompt needs the conversation with the sampled turn in it: append"
            " completion.message, and then the results or the next user message"
        )
    # Only its calls matter, for their results' sake. Its text might be refused, or moved.
    turn = replace(messages[end - 1], parts=tuple(messages[end - 1].tool_calls) or (Text("."),))
    stubbed = replace(conversation, messages=(*messages[: end - 1], turn, *messages[end:]))
    starts: Starts = []
    pieces = renderer.prompts.write(stubbed, None, (), None, control, starts)
    at = after_last([message for _, message in starts[:-1]], lambda m: m.role == "assistant")
    closer = starts[at][0] - 1
    rest = pieces[closer + 1 :]
    for index, message in enumerate(messages[end:], end):
        if message.role in SYSTEM_ROLES and message.text.strip() not in "".join(rest):
            cause = f"{renderer.format.name} puts system text before the sampled ids"
            raise refusal(index, cause, "start again with encode_prompt")
    return pieces[closer - 1], [pieces[closer]], rest


def _ids(name: str, given: Any) -> list[int]:
    ids = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(ids, list | tuple) or not {int}.issuperset(map(type, ids)):
        raise UsageError(f"{name} must be a flat list of token ids")
    return list(ids)
