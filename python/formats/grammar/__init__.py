"""Decoding grammars, derived from a format's description and its tools' schemas."""

import warnings
from typing import Any

from formats.families.format import Format, choose
from formats.grammar.calls import Arguments
from formats.grammar.choice import read_choice
from formats.grammar.ebnf import Ebnf
from formats.grammar.gaps import Gap, GrammarWarning
from formats.grammar.lark import Lark
from formats.grammar.messages import ChannelReply
from formats.grammar.replies import TaggedReply
from formats.grammar.rules import Rules
from formats.parsing import Opening
from formats.tools.toolset import Toolset

__all__ = ["DIALECTS", "Gap", "GrammarWarning", "build"]

DIALECTS: dict[str, type[Rules]] = {"llguidance": Lark, "xgrammar": Ebnf}


def build(
    format: Format,
    tools: Toolset,
    tool_choice: Any,
    dialect: str,
    tokenizer: Any,
    parallel_calls: bool,
    opened: Opening,
) -> str:
    """The grammar of one reply."""
    new_rules = choose("dialect", dialect, DIALECTS)
    offered = dict.fromkeys([*(tool.name for tool in tools), *format.builtins])
    chosen = read_choice(tool_choice, offered, parallel_calls)
    rules = new_rules(_tokens(format, tokenizer))
    arguments = Arguments(rules, format, tools)
    if channels := format.reply.channels:
        start = ChannelReply(rules, format, channels, arguments, chosen).write(opened.header)
    else:
        start = TaggedReply(rules, format, arguments, chosen).write(opened.in_reasoning)
    if arguments.gaps:
        warnings.warn(GrammarWarning(arguments.gaps), stacklevel=3)
    return rules.finish(start)


def _tokens(format: Format, tokenizer: Any) -> dict[str, int | None]:
    """The markers that are single tokens. Every model of a channel format has its markers so."""
    if tokenizer is None:
        if not (each := format.reply.channels):
            return {}
        return dict.fromkeys([each.start, each.channel, each.content_type, each.body, *each.end])
    from formats.tokens import load_tokenizer

    syntax = repr((format.reply, format.layout))
    return {
        text: token.id
        for text, token in load_tokenizer(tokenizer).added.items()
        if (token.special or text.startswith(("<", "["))) and text in syntax
    }
