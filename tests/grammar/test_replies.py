"""What may stand around calls, in every format."""

import pytest
from msgspec.structs import replace

import formats
from formats import Reasoning, Text, ToolCall, UsageError
from formats.families.reply import Calls, Json, Tagged
from formats.grammar.replies import MAX_PREAMBLE
from tests.grammar.matching import Grammar, both_dialects
from tests.grammar.samples import CORE, SYNTAXES, TOOLS, reply, tool
from tests.tools.samples import INVENTED_KEYS, STRING, record

pytestmark = both_dialects
core = pytest.mark.parametrize("name", CORE)

CHANGE = {"oldText": 'if a < b: say("<b>")\n', "newText": "你好 🌊\\"}
EDIT = ToolCall("edit", {"path": "src/a <b>.py", "edits": [CHANGE]}, "abcdefghi")
PING = ToolCall("ping", {}, "bcdefghij")
MIXED = {"ratio": 0.25, "unit": "cm", "level": -3, "code": "AB-1", "note": None, "pair": [1, "x"]}
SAID, THOUGHT = Text("On it: 1 < 2, {so} [far]."), Reasoning("Which <file>?\nThat one.")


def assert_walks_are_valid(grammar, count, is_forced):
    walks = grammar.walks(count)
    assert sum(len(completion.tool_calls) for _, completion in walks) > 0
    for text, completion in walks:
        assert not completion.problems, text
        assert completion.tool_calls or not is_forced, text
        assert not any(map(grammar.tools.check, completion.tool_calls)), text


@pytest.mark.parametrize("has_tokens", [True, False], ids=["tokens", "text"])
@pytest.mark.parametrize("name", SYNTAXES)
def test_rendered_replies_are_accepted(name, dialect, has_tokens):
    grammar = Grammar(name, TOOLS, dialect, has_tokens=has_tokens)
    thought = [THOUGHT] * grammar.codec.format.holds_reasoning
    mixed = ToolCall("edit_all", MIXED, "cdefghijk")
    for parts in ([SAID], [PING], [EDIT, mixed, PING], [*thought, SAID, EDIT], [*thought, SAID]):
        assert grammar.admits(*parts), reply(grammar.codec, *parts)
    assert not grammar.admits(replace(PING, name="pong"))
    assert not grammar.admits(replace(mixed, arguments=MIXED | {"level": -4}))
    assert not grammar.admits(replace(EDIT, arguments={"path": "a"}))


@pytest.mark.parametrize(("choice", "has_tokens"), [("required", True), ("auto", False)])
@pytest.mark.parametrize("name", SYNTAXES)
def test_random_walks_parse_and_validate(name, dialect, choice, has_tokens):
    grammar = Grammar(name, TOOLS, dialect, choice, has_tokens=has_tokens, prompt=None)
    assert not grammar.gaps
    assert_walks_are_valid(grammar, 40 if name in CORE else 10, choice == "required")


def test_every_format_has_one_of_the_grammars_that_are_walked(dialect):
    def grammars(names):
        return {formats.get(name).grammar(TOOLS, dialect=dialect) for name in names}

    assert grammars(formats.names()) == grammars(SYNTAXES)


@core
def test_invented_keys_are_rejected_and_named_by_feedback(name, dialect):
    grammar = Grammar(name, TOOLS, dialect)
    assert grammar.admits(EDIT)
    for key in INVENTED_KEYS:
        for edit in (CHANGE | {key: "x"}, {key: True} | CHANGE):
            call = ToolCall("edit", {"path": "a", "edits": [CHANGE, edit]})
            assert not grammar.admits(call)
            assert key in grammar.tools.feedback(call).text
        assert not grammar.admits(ToolCall("edit", EDIT.arguments | {key: "x"}))


NAMED = [
    "ping",
    {"name": "ping"},
    {"type": "function", "function": {"name": "ping"}},
    {"type": "function", "name": "ping"},
    {"type": "custom", "custom": {"name": "ping"}},
    {"type": "tool", "name": "ping"},
    {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "ping"}]},
]
ALLOWED = {"mode": "auto", "tools": [{"type": "function", "function": {"name": "ping"}}]}


@core
@pytest.mark.parametrize(
    ("choices", "parallel_calls", "accepted"),
    [
        (["auto", None, {"type": "auto"}], True, "text ping edit both"),
        (["auto"], False, "text ping edit"),
        (["required", "any", {"type": "any"}], True, "ping edit both"),
        ([{"type": "any", "disable_parallel_tool_use": True}], True, "ping edit"),
        (["none", {"type": "none"}], True, "text"),
        (NAMED, True, "ping"),
        ([{"type": "allowed_tools", "allowed_tools": ALLOWED}], True, "text ping"),
    ],
)
def test_tool_choice_decides_which_calls_may_come(name, dialect, choices, parallel_calls, accepted):
    replies = {"text": [SAID], "ping": [SAID, PING], "edit": [EDIT], "both": [PING, EDIT]}
    for choice in choices:
        grammar = Grammar(name, TOOLS, dialect, choice, parallel_calls=parallel_calls)
        found = [label for label, parts in replies.items() if grammar.admits(THOUGHT, *parts)]
        assert found == accepted.split()


@core
def test_text_before_a_forced_call_is_bounded_and_reasoning_is_not(name, dialect):
    grammar, long = Grammar(name, TOOLS, dialect, "required"), "x" * (MAX_PREAMBLE + 1)
    assert grammar.admits(Reasoning(long * 4), Text(long[8:]), PING)
    assert not grammar.admits(Text(long), PING)
    assert not grammar.admits(Text("```\na\n```"), PING)


@pytest.mark.parametrize(
    ("name", "start", "marker", "end"),
    [
        ("json", "See ", "<tool_call>", " there."),
        ("json", "<think>", "<tool_call>", "</think>"),
        ("json", "See ", "<|im_start|>", "user"),
        ("antml", "See ", "<function_calls>", " there."),
        ("antml", "See ", '<invoke name="ping"></invoke>', ""),
        ("harmony", "<|channel|>final<|message|>See ", "<|channel|>", " there."),
        ("llama-3", " ", '{"name": "pong", "parameters": {}}', ""),
    ],
)
@pytest.mark.parametrize("has_tokens", [True, False], ids=["tokens", "text"])
def test_free_text_cannot_spell_a_marker(dialect, name, start, marker, end, has_tokens):
    grammar = Grammar(name, TOOLS, dialect, has_tokens=has_tokens)
    assert grammar.accepts(start + "<b>" + end)
    assert not grammar.accepts(start + marker + end)


@pytest.mark.parametrize("tag", ["</parameter>", '<parameter name="edits">', "</invoke>"])
def test_an_inline_string_cannot_spell_a_tag_but_an_escaped_one_can(dialect, tag):
    grammar = Grammar("antml", TOOLS, dialect)
    text = reply(grammar.codec, ToolCall("edit", {"path": "a?b", "edits": []}))
    assert grammar.accepts(text.replace("?", "</param>"))
    assert not grammar.accepts(text.replace("?", tag))
    assert grammar.admits(ToolCall("edit", {"path": f"{tag}\n</parameter></invoke>", "edits": []}))


def test_reasoning_that_the_prompt_opened_has_to_close(dialect):
    grammar = Grammar("json", TOOLS, dialect, prompt="<|im_start|>assistant\n<think>\n")
    assert grammar.accepts("Hm.</think>Hi.") and not grammar.accepts("Hm.")


@pytest.mark.parametrize(
    "header",
    [
        " to=functions.ping<|channel|>commentary <|constrain|>json",
        "<|channel|>commentary to=functions.ping <|constrain|>json",
        "<|channel|>commentary to=functions.ping<|constrain|>json",
        "<|channel|>commentary to=functions.ping json",
        "<|channel|>commentary to=functions.ping",
    ],
)
def test_each_harmony_header_holds_its_body_to_the_schema(dialect, header):
    grammar = Grammar("harmony", TOOLS, dialect, has_tokens=False, prompt=None)
    assert grammar.accepts(header + "<|message|>{}<|call|>")
    assert grammar.accepts(header + "<|message|>{}")
    assert not grammar.accepts(header + '<|message|>{"a":1}<|call|>')


def test_a_harmony_reply_goes_on_from_the_header_in_the_prompt(dialect):
    prompt = "<|start|>assistant<|channel|>final<|message|>"
    grammar = Grammar("harmony", TOOLS, dialect, prompt=prompt)
    assert grammar.accepts("Hi.<|return|>") and not grammar.accepts("<|channel|>final<|message|>")
    with pytest.raises(UsageError, match="open header"):
        Grammar("harmony", TOOLS, dialect, "required", prompt=prompt)


@pytest.fixture
def register(monkeypatch):
    """Registers a format for the length of one test."""
    monkeypatch.setattr(formats.registry, "_registered", {})

    def register(format, name):
        formats.register(replace(format, name=name))
        return name

    return register


def test_harmony_has_free_form_tools_and_the_built_ins_that_are_offered(dialect, register):
    name = register(formats.get("harmony", builtin_tools="python browser").format, "built-ins")
    tools = [{"type": "custom", "name": "shell"}]
    grammar = Grammar(name, tools, dialect)
    calls = [ToolCall(each, {"input": "ls {"}, form="freeform") for each in ("shell", "python")]
    text = reply(grammar.codec, *calls, ToolCall("browser.open", {"id": 3}), tools=tools)
    assert grammar.accepts(text) and not Grammar("harmony", tools, dialect).accepts(text)


def test_a_prefix_is_part_of_the_grammar(dialect, register):
    name = register(formats.get("antml", prefix="ns:").format, "prefixed")
    grammar = Grammar(name, TOOLS, dialect, "required")
    assert grammar.admits(THOUGHT, SAID, EDIT)
    assert not grammar.accepts(reply(formats.get("antml"), EDIT))
    assert_walks_are_valid(grammar, 10, is_forced=True)


@pytest.mark.parametrize(
    "calls",
    [
        Calls("@@call {name}\n{arguments}\n@@end", Json(), separator="\n"),
        Calls("[use:{name}]{arguments}[/use]", Tagged("[arg:{key}]{value}[/arg]")),
    ],
    ids=["json", "tagged"],
)
def test_a_registered_format_gets_a_grammar(dialect, register, calls):
    base = formats.get("json").format
    name = f"mine-{type(calls.arguments).__name__.lower()}"
    register(replace(base, reply=replace(base.reply, calls=calls)), name)
    grammar = Grammar(name, TOOLS, dialect, "required")
    assert grammar.admits(SAID, EDIT, PING) and not grammar.admits(replace(PING, name="pong"))
    assert_walks_are_valid(grammar, 10, is_forced=True)


@pytest.mark.parametrize("call", ["[[{name}|{arguments}]]", "⟦{name}⟧{arguments}⟦/⟧"])
def test_text_cannot_spell_a_short_marker(dialect, register, call):
    base = formats.get("json").format
    short = replace(base, reply=replace(base.reply, calls=Calls(call, Json())))
    grammar = Grammar(register(short, f"short-{ord(call[0])}"), TOOLS, dialect)
    said = Text("On it.")
    assert grammar.admits(said, PING) and not grammar.admits(said, replace(PING, name="pong"))


@pytest.mark.parametrize("name", ["json", "antml", "kimi-k3"])
def test_odd_names_and_keys_are_escaped_where_the_format_can(dialect, name):
    grammar = Grammar(name, [tool('a "b" & é', record(['k"'], **{'k"': STRING}))], dialect, "any")
    assert_walks_are_valid(grammar, 5, is_forced=True)


@pytest.mark.parametrize(
    ("name", "tools", "choice", "message"),
    [
        ("json", TOOLS, "pong", 'names "pong", which is not among the tools'),
        ("json", [], "required", "there are no tools"),
        ("json", TOOLS, {"type": "web_search"}, "tool_choice cannot be"),
        ("json", TOOLS, 3, "tool_choice cannot be 3"),
        ("harmony", [tool("a b", record())], "auto", 'cannot write the name "a b"'),
        ("qwen3-xml", [tool("f", record(**{"a>": STRING}))], "auto", 'cannot write the name "a>"'),
        ("json", [tool("f", record(["a"], a=False))], "auto", "no value that can be written"),
        ("json", [tool("f", record(a={"const": "\ud83c"}))], "auto", "half a surrogate pair"),
    ],
)
def test_what_cannot_be_a_grammar_is_refused(dialect, name, tools, choice, message):
    with pytest.raises(formats.FormatsError, match=message):
        formats.get(name).grammar(tools, choice, dialect)
