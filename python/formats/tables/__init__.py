"""Compiles a reply's description into the engine's tables, as `src/syntax.rs` declares them."""

from typing import Any

from msgspec.json import encode

from formats.families.reply import (
    Channels,
    JsonEnvelope,
    Literals,
    Notation,
    Reply,
    Tagged,
    spellings,
)
from formats.tables.calls import CallGraph
from formats.tables.graph import END, Graph, Table, edges
from formats.tables.templates import around


def compile_tables(reply: Reply) -> str:
    graph = Graph()
    calls = CallGraph(graph, reply)
    regions = [around(region, "reasoning") for region in _regions(reply)]
    openers = [(opener[0], index) for index, (opener, _) in enumerate(regions)]

    stop = _frames(reply.stop, "EndTurn", graph.until_end(reply.stop))
    channels = None
    if reply.channels:
        channels = _channels(reply.channels, reply.stop, calls)
        text = _message_cues(graph, reply.channels, reply.stop)
    else:
        text = calls.cues + stop + _ignored(graph, reply, calls)
        if reply.thinking and reply.thinking.reopens:
            text += [(opener, {"OpenReasoning": index}) for opener, index in openers]

    drafts = [(word, cue) for word, cue in calls.cues if "Call" in cue]
    closers = [[closer[-1]] for _, closer in regions]
    if reply.thinking:
        closers.append([closer for (closer,) in closers])
        closers = [[*own, *reply.thinking.also_closed_by] for own in closers]

    return encode(
        {
            "text": text,
            "reasoning": [
                [(closer, "CloseReasoning") for closer in own] + drafts + stop for own in closers
            ],
            "reasoning_openers": openers,
            "bare": calls.bare,
            "channels": channels,
            "notation": _notation(reply.calls.arguments),
            "id": reply.calls.id,
            "trims_text": reply.trim,
            "trims_reasoning": bool(reply.thinking and reply.thinking.trim),
            "call_closes_reasoning": bool(reply.thinking and reply.thinking.closed_by_call),
            "waits_for_section": reply.calls.waits_for_section,
            "allows_mentions": reply.calls.allows_mentions,
            "escapes_names": getattr(reply.calls.arguments, "escapes_names", False),
            "entities": getattr(reply.calls.arguments, "entities", ()),
            "nodes": graph.nodes,
        }
    ).decode()


def _regions(reply: Reply) -> tuple[str, ...]:
    return spellings(reply.thinking.region) if reply.thinking else ()


def _frames(markers: tuple[str, ...], effect: str, sequel: int) -> Table:
    return [(marker, {"Frame": {"effect": effect, "sequel": sequel}}) for marker in markers]


def _ignored(graph: Graph, reply: Reply, calls: CallGraph) -> Table:
    markers = [*reply.ignored, *reply.stop, *(word for word, _ in calls.cues)]
    return _frames(reply.ignored, "Nothing", graph.expect(edges(markers, END), at_end=END))


def _message_cues(graph: Graph, channels: Channels, stop: tuple[str, ...]) -> Table:
    sequels = [channels.start + channels.role, channels.channel, *stop]
    sequel = graph.expect(edges(sequels, END), at_end=END)
    ends = _frames((*channels.end, *stop), "EndMessage", sequel)
    return [*ends, (channels.start, "Header"), (channels.channel, "Header")]


def _channels(channels: Channels, stop: tuple[str, ...], calls: CallGraph) -> dict[str, Any]:
    call, freeform_call = calls.message_bodies(channels)
    return {
        "markers": [
            (channels.start, "Start"),
            (channels.channel, "Channel"),
            (channels.content_type, "ContentType"),
            (channels.body, "Body"),
            *((end, "End") for end in (*channels.end, *stop)),
        ],
        "body": channels.body,
        "role": channels.role,
        "recipient": channels.recipient,
        "namespace": channels.namespace,
        "reasoning": channels.reasoning,
        "text": channels.text,
        "audience": channels.audience,
        "freeform": channels.freeform,
        "call": call,
        "freeform_call": freeform_call,
    }


def _notation(notation: Notation) -> object:
    match notation:
        case JsonEnvelope(name_key, arguments_key, id_key):
            keys = {"name": name_key, "arguments": spellings(arguments_key), "id": id_key or "id"}
            return {"Envelope": keys}
        case Tagged(python_scalars=python_scalars, recovers_closers=recovers_closers):
            return {
                "Tagged": {"python_scalars": python_scalars, "recovers_closers": recovers_closers}
            }
        case Literals():
            constants = ((notation.true, True), (notation.false, False), (notation.null, None))
            dialect = {
                "quotes": [(quote, None) for quote in spellings(notation.quotes)],
                "escapes": "Python" if notation.escapes else "None",
                "constants": [
                    (word, value) for each, value in constants for word in spellings(each)
                ],
                "bare_keys": notation.bare_keys,
                "keywords": notation.keywords,
            }
            return {"Literals": dialect}
    return "Json"
