"""Mistral, by the version of its tokenizer."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from formats.conversation import Message
from formats.families.declarations import Definition, JsonArray, function
from formats.families.format import Format, Head, Insert, Layout, Prompting, Results, choose
from formats.families.history import after_last, always, joined, never, split_system
from formats.families.reply import Calls, Json, JsonEnvelope, Reply, Thinking

V3 = Reply(
    calls=Calls(
        section="[TOOL_CALLS]{gap}[{calls}]",
        call="{arguments}",
        separator=", ",
        arguments=JsonEnvelope(id_key="id"),
    ),
    stop=("</s>",),
    trim=False,
)

_CALL = "[TOOL_CALLS]{name}[ARGS]{arguments}"
_CALL_WITH_ID = "[TOOL_CALLS]{name}[CALL_ID]{id}[ARGS]{arguments}"

V11 = Reply(
    thinking=Thinking("<think>{reasoning}</think>", trim=False),
    calls=Calls((_CALL_WITH_ID, _CALL), Json()),
    stop=("</s>",),
    trim=False,
)

V13 = Reply(
    thinking=Thinking("[THINK]{reasoning}[/THINK]", trim=False),
    calls=Calls((_CALL, _CALL_WITH_ID), Json()),
    stop=("</s>",),
    trim=False,
)

_SYSTEM = "[SYSTEM_PROMPT]{system}[/SYSTEM_PROMPT]"
_TOOLS = "[AVAILABLE_TOOLS]{tools}[/AVAILABLE_TOOLS]"
_SETTINGS = '[MODEL_SETTINGS]{"reasoning_effort": "{any}"}[/MODEL_SETTINGS]'
_TURN_MARKERS = (
    *("<s>", "</s>", "[INST]", "[/INST]"),
    *("[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]", "[/TOOL_RESULTS]"),
)


def v3() -> Format:
    summary = "Mistral 7B v0.3 and Mixtral: a JSON list of calls"
    return _without_system_turns("mistral-v3", summary, " ")


def nemo() -> Format:
    summary = "Mistral Nemo: `mistral-v3` with no space after markers"
    return _without_system_turns("mistral-nemo", summary, "")


def v7() -> Format:
    return replace(
        nemo(),
        name="mistral-v7",
        summary="Mistral Small 3 and 3.1: a JSON list of calls, and system turns",
        turn_markers=(*_TURN_MARKERS, "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
        heads=(Head(_SYSTEM, "", _SYSTEM),),
        system=_SYSTEM,
        results=Results("[TOOL_RESULTS]{id}[TOOL_CONTENT]{content}[/TOOL_RESULTS]"),
        arrange=None,
        prompting=Prompting(keeps=never, tidy=_tidy, arrange=_join_runs),
    )


def v11() -> Format:
    base = v7()
    return replace(
        base,
        name="mistral-v11",
        summary="Mistral Small 3.2: a name and an id, then JSON",
        reply=V11,
        markers=("[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"),
        results=replace(base.results, in_call_order=True),
    )


def v13() -> Format:
    base = v11()
    return replace(
        base,
        name="mistral-v13",
        summary="Magistral, Ministral 3 and Devstral: no ids, and [THINK]",
        reply=V13,
        markers=(*base.markers, "[THINK]", "[/THINK]"),
        insert=Insert("first", _TOOLS),
        results=Results("[TOOL_RESULTS]{content}[/TOOL_RESULTS]"),
        prompting=replace(base.prompting, keeps=always),
    )


def v15(*, reasoning_effort: str = "none") -> Format:
    base = v13()
    efforts = {effort: _SETTINGS.replace("{any}", effort) for effort in ("none", "high")}
    settings = choose("reasoning_effort", reasoning_effort, efforts)
    return replace(
        base,
        name="mistral-v15",
        summary="Mistral Small 4 and Medium 3.5: `mistral-v13` with reasoning effort",
        turn_markers=(*base.turn_markers, "[MODEL_SETTINGS]", "[/MODEL_SETTINGS]"),
        insert=Insert("first", _TOOLS + settings, without_tools=settings),
        also_read=(_TOOLS, _SETTINGS),
    )


def _without_system_turns(name: str, summary: str, space: str) -> Format:
    """A SentencePiece tokenizer puts a `space` after each marker."""
    result = '{"content": {content}, "call_id": "{id}"}'
    return Format(
        name=name,
        summary=summary,
        reply=V3,
        turn_markers=_TURN_MARKERS,
        markers=("[TOOL_CALLS]",),
        begin="<s>",
        heads=(Head("", "", ""),),
        insert=Insert("last", _TOOLS.replace("{tools}", space + "{tools}")),
        tools=JsonArray(view=_normalised),
        system="{system}",
        user=f"[INST]{space}{{user}}[/INST]",
        assistant="{assistant}</s>",
        layout=Layout(lead=space, gap=space),
        results=Results(f"[TOOL_RESULTS]{space}{result}[/TOOL_RESULTS]", content="value"),
        arrange=_system_to_last_user,
        prompting=Prompting(keeps=never, tidy=_tidy, arrange=_join_runs_without_system),
        id_length=9,
    )


def _normalised(definition: Definition) -> Definition:
    given = function(definition)
    defaults = {"name": "", "description": "", "parameters": {}}
    return {"type": "function", "function": {k: given.get(k) or v for k, v in defaults.items()}}


def _tidy(reasoning: str | None, text: str, has_calls: bool) -> tuple[str | None, str]:
    return reasoning, text if reasoning else text.rstrip(" ")


def _join_runs(messages: Sequence[Message]) -> Sequence[Message]:
    """A run of the user's turns, or of the assistant's, is one turn."""
    turns: list[Message] = []
    for role, group in groupby(messages, lambda message: message.role):
        run = list(group)
        turns += [joined(run)] if len(run) > 1 and role in ("user", "assistant") else run
    return turns


def _system_to_last_user(messages: Sequence[Message]) -> Sequence[Message]:
    system, rest = split_system(messages)
    if not system:
        return messages
    if end := after_last(rest, lambda message: message.role == "user"):
        return [*rest[: end - 1], joined([*system, rest[end - 1]]), *rest[end:]]
    return [joined([*system, Message("user", ())]), *rest]


def _join_runs_without_system(messages: Sequence[Message]) -> Sequence[Message]:
    return _system_to_last_user(_join_runs(messages))
