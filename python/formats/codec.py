"""One format under one choice of its options: everything that users do with it.

Each job's code is imported on first use, so that a program that only parses starts quickly.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from formats._core import Parser, Signature, Vocabulary
from formats.completion import Completion
from formats.conversation import Conversation
from formats.errors import UsageError
from formats.families.format import Format
from formats.parsing import MAX_CALL_BYTES, MAX_DEPTH, Opening, Signatures, build_engine, opening
from formats.report import Report

if TYPE_CHECKING:
    from formats.render import Renderer, Segment
    from formats.tokens import Sample
    from formats.tools import Tools
    from formats.transcripts import Reader

Kinds = Iterable[str] | str


class Codec:
    """Get one from `formats.get` or `formats.for_model`. It pickles, and threads can share it.

    Every `tools=` takes a `Toolset` or a plain list. In rendering, it replaces the conversation's
    own tools; `drop` names the kinds of content to leave out, and `report` counts what was.
    """

    def __init__(
        self, format: Format, max_depth: int = MAX_DEPTH, max_call_bytes: int = MAX_CALL_BYTES
    ) -> None:
        for option, limit in (("max_depth", max_depth), ("max_call_bytes", max_call_bytes)):
            if type(limit) is not int or not 0 < limit < 2**63:
                raise UsageError(f"{option} must be a whole number above 0, not {limit!r}")
        self.format = format
        self.name = format.name
        self.stop = format.reply.stop
        # How to make this codec again. The registry puts a name and options here.
        self.recipe: Callable[[], Codec] = partial(Codec, format, max_depth, max_call_bytes)
        self._max_depth = max_depth
        self._engine = build_engine(format.reply, max_depth, max_call_bytes)
        self._opening = self._opened_by(format.generation_prompt)
        self._builtins = _WithBuiltins(format.builtins, {}) if format.builtins else None
        self._vocabulary = partial(_vocabulary, format, None)

    def __repr__(self) -> str:
        return f"<Codec {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe, ()

    def render(
        self,
        conversation: Conversation,
        *,
        tools: "Tools" = None,
        drop: Kinds = (),
        report: Report | None = None,
    ) -> str:
        """The whole transcript, with all its reasoning. `parse_transcript` reads it back."""
        return "".join(self.renderer.transcript(conversation, tools, drop, report))

    def render_prompt(
        self,
        conversation: Conversation,
        *,
        tools: "Tools" = None,
        drop: Kinds = (),
        report: Report | None = None,
    ) -> str:
        """What the model sees next: the history by its own rules, and the generation prompt."""
        return "".join(self.renderer.prompt(conversation, tools, drop, report))

    def segments(
        self, conversation: Conversation, prompt: bool = False, *, drop: Kinds = ()
    ) -> "list[Segment]":
        """The transcript, or the prompt, in labelled pieces that add up to its text."""
        from formats.render.segments import segments

        renderer = self.renderer
        return segments(renderer.prompts if prompt else renderer.transcripts, conversation, drop)

    def parse_transcript(self, text: str, *, report: Report | None = None) -> Conversation:
        """The conversation in a transcript, with its tools."""
        return self._reader.read(text, report)

    def parse(
        self,
        text: str | bytes,
        tools: "Tools" = None,
        prompt: str | None = None,
        finish_reason: str | None = "stop",
    ) -> Completion:
        """Reads one reply. `prompt`, or its tail, tells whether reasoning is already open."""
        opened = self._opening if prompt is None else self._opened_by(prompt)
        signatures = self._builtins if tools is None else self._signatures(tools)
        return self._engine.parse(
            text, signatures, opened.in_reasoning, opened.header, opened.has_begun, finish_reason
        )

    def parser(
        self, tools: "Tools" = None, prompt: str | None = None, tokenizer: Any = None
    ) -> Parser:
        """A parser for one streamed reply. `feed_tokens` needs a `tokenizer`, except in Harmony."""
        opened = self._opening if prompt is None else self._opened_by(prompt)
        signatures = self._builtins if tools is None else self._signatures(tools)
        vocabulary = self._vocabulary if tokenizer is None else _vocabulary(self.format, tokenizer)
        return self._engine.parser(
            signatures, opened.in_reasoning, opened.header, opened.has_begun, vocabulary
        )

    def grammar(
        self,
        tools: "Tools",
        tool_choice: Any = "auto",
        dialect: str = "llguidance",
        tokenizer: Any = None,
        *,
        parallel_calls: bool = True,
        prompt: str | None = None,
    ) -> str:
        """A decoding grammar under which every call fits its tool's schema."""
        from formats.grammar import build
        from formats.tools import as_toolset

        opened = self._opening if prompt is None else self._opened_by(prompt)
        return build(
            self.format, as_toolset(tools), tool_choice, dialect, tokenizer, parallel_calls, opened
        )

    def encode_prompt(
        self,
        conversation: Conversation,
        tokenizer: Any = None,
        *,
        tools: "Tools" = None,
        drop: Kinds = (),
        report: Report | None = None,
    ) -> list[int]:
        """The ids of `render_prompt`, in which no content is a control token."""
        from formats.tokens import encode_prompt

        return encode_prompt(
            self.renderer, conversation, tokenizer, tools=tools, drop=drop, report=report
        )

    def samples(
        self,
        conversation: Conversation,
        tokenizer: Any = None,
        *,
        tools: "Tools" = None,
        drop: Kinds = (),
        report: Report | None = None,
        last_turn_only: bool = False,
        max_tokens: int | None = None,
    ) -> "list[Sample]":
        """Training samples: ids, and a loss mask over just what the model generates."""
        from formats.tokens import samples

        return samples(
            self.renderer,
            conversation,
            tokenizer,
            tools=tools,
            drop=drop,
            report=report,
            last_turn_only=last_turn_only,
            max_tokens=max_tokens,
        )

    def extend_prompt(
        self,
        prompt_ids: Sequence[int],
        sampled_ids: Sequence[int],
        conversation: Conversation,
        tokenizer: Any = None,
    ) -> list[int]:
        """The next prompt of a rollout, with the sampled ids kept as they are."""
        from formats.tokens import extend_prompt

        return extend_prompt(self.renderer, prompt_ids, sampled_ids, conversation, tokenizer)

    @cached_property
    def renderer(self) -> "Renderer":
        from formats.render import Renderer

        return Renderer(self.format, self._reader, self._max_depth)

    @cached_property
    def _reader(self) -> "Reader":
        from formats.transcripts import Reader

        return Reader(self.format, self._engine)

    def _opened_by(self, prompt: str) -> Opening:
        if not isinstance(prompt, str):
            raise UsageError(f"prompt must be text, not {type(prompt).__name__}")
        return opening(self.format, prompt)

    def _signatures(self, tools: "Tools") -> Signatures:
        signatures: Signatures | None = getattr(tools, "signatures", None)
        if signatures is None:
            from formats.tools import as_toolset

            signatures = as_toolset(tools).signatures
        if self._builtins is None:
            return signatures
        return _WithBuiltins(self.format.builtins, signatures)


class _WithBuiltins(dict[str, Signature | None]):
    """The signatures of the offered tools, and of the built-ins that an option turned on."""

    def __init__(self, builtins: Iterable[str], offered: Mapping[str, Signature | None]) -> None:
        super().__init__(dict.fromkeys(builtins, Signature({})))
        self._offered = offered

    def __missing__(self, name: str) -> Signature | None:
        try:
            return self._offered[name]
        except KeyError:
            return None


def _vocabulary(format: Format, tokenizer: Any) -> Vocabulary:
    from formats.tokens import vocabulary

    return vocabulary(format, tokenizer)
