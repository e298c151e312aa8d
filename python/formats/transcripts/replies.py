"""Reads an assistant turn with the engine, and takes off the padding that rendering adds."""

from formats._core import Engine
from formats.completion import Problem
from formats.conversation import Part, Reasoning, Text, ToolCall
from formats.families.format import Format
from formats.families.reply import spellings
from formats.families.templates import around
from formats.parsing import Signatures, opening


class ReplyReader:
    def __init__(self, format: Format, engine: Engine) -> None:
        self._engine = engine
        self._layout = format.layout
        self._separator = spellings(format.reply.calls.separator)[0]
        opener = around(format.assistant, "assistant")[0]
        self._header = opening(format, opener).header
        before, after = format.reasoning_region
        self._no_reasoning = before + after
        self._reasoning_opener = before.strip()
        self._before_reasoning = before[len(before.rstrip("\n")) :]
        self._after_reasoning = after.removesuffix(after.lstrip("\n"))
        self._after_region = after[len(after.rstrip("\n")) :]
        self._before_region = "\n" if before else ""

    def read(self, body: str, signatures: Signatures | None) -> tuple[list[Part], list[Problem]]:
        layout = self._layout
        rest = body.removeprefix(layout.blank or self._no_reasoning)
        # After an empty reasoning region, another is text. Some text before it tells the engine so.
        is_text = len(rest) < len(body) and rest.lstrip().startswith(self._reasoning_opener)
        completion = self._engine.parse_turn(
            "." + rest if is_text else rest, signatures, False, self._header
        )
        read = completion.parts
        if is_text and isinstance(read[0], Text):
            read[0] = Text(read[0].text[1:])
        parts: list[Part] = []
        for position, part in enumerate(read):
            if type(part) is Reasoning:
                text = part.text.removeprefix(self._before_reasoning)
                if text := text.removesuffix(self._after_reasoning):
                    parts.append(Reasoning(text))
            elif type(part) is Text:
                text = part.text
                previous = type(read[position - 1]) if position else None
                following = type(read[position + 1]) if position + 1 < len(read) else None
                if previous is Reasoning:
                    text = text.removeprefix(self._after_region)
                if following is ToolCall:
                    if previous is ToolCall and text == self._separator:
                        continue
                    text = text.removesuffix(layout.before_calls).removesuffix(layout.after_text)
                elif following is Reasoning:
                    text = text.removesuffix(self._before_region)
                if text := text.removeprefix(layout.lead):
                    parts.append(Text(text))
            else:
                parts.append(part)
        return parts, completion.problems
