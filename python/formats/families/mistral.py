"""Mistral, by the version of its tokenizer."""

from formats.families.reply import Calls, Json, JsonEnvelope, Reply, Thinking

V3 = Reply(
    calls=Calls(
        section="[TOOL_CALLS]{gap}[{calls}]",
        call="{arguments}",
        separator=", ",
        arguments=JsonEnvelope(id_key="id"),
    ),
    stop=("</s>",),
)

_CALL = "[TOOL_CALLS]{name}[ARGS]{arguments}"
_CALL_WITH_ID = "[TOOL_CALLS]{name}[CALL_ID]{id}[ARGS]{arguments}"

V11 = Reply(
    thinking=Thinking("<think>{reasoning}</think>", trim=False),
    calls=Calls((_CALL_WITH_ID, _CALL), Json()),
    stop=("</s>",),
)

V13 = Reply(
    thinking=Thinking("[THINK]{reasoning}[/THINK]", trim=False),
    calls=Calls((_CALL, _CALL_WITH_ID), Json()),
    stop=("</s>",),
)
