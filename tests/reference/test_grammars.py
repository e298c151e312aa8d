"""What the reference grammars accept and reject, so that agreeing with them means something."""

from dataclasses import dataclass

import pytest

import formats
from tests.reference.grammar import Rejected
from tests.reference.reading import Call, Reply
from tests.reference.references import BY_FORMAT
from tests.reference.transcripts import Turn, read_transcript

CALL = Call("save", {"text": "007", "count": 12})
JSON = '{"text": "007", "count": 12}'
ENVELOPE = f'{{"name": "save", "arguments": {JSON}}}'
INVOKE = (
    '<invoke name="save">\n<parameter name="text">007</parameter>\n'
    '<parameter name="count">12</parameter>\n</invoke>'
)
CHATML = "<|im_start|>user\nHi.<|im_end|>\n<|im_start|>assistant\nCALL<|im_end|>\n"
DEEPSEEK = "<｜begin▁of▁sentence｜><｜User｜>Hi.<｜Assistant｜>CALL<｜end▁of▁sentence｜>"


@dataclass
class Sample:
    """A call, and a transcript with a place for it."""

    format: str
    call: str
    transcript: str


SAMPLES = [
    Sample("json", f"<tool_call>\n{ENVELOPE}\n</tool_call>", CHATML),
    Sample("antml", f"<function_calls>\n{INVOKE}\n</function_calls>", CHATML),
    Sample(
        "harmony",
        f"<|channel|>commentary to=functions.save <|constrain|>json<|message|>{JSON}",
        "<|start|>system<|message|>Reasoning: low<|end|><|start|>user<|message|>Hi.<|end|>"
        "<|start|>assistantCALL<|call|>",
    ),
    Sample(
        "qwen3-xml",
        "<tool_call>\n<function=save>\n<parameter=text>\n007\n</parameter>\n"
        "<parameter=count>\n12\n</parameter>\n</function>\n</tool_call>",
        CHATML,
    ),
    Sample(
        "deepseek-v3",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>save\n"
        f"```json\n{JSON}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        DEEPSEEK,
    ),
    Sample(
        "deepseek-v3.1",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>save<｜tool▁sep｜>"
        f"{JSON}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        DEEPSEEK,
    ),
    Sample(
        "deepseek-v4",
        '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="save">\n'
        '<｜DSML｜parameter name="text" string="true">007</｜DSML｜parameter>\n'
        '<｜DSML｜parameter name="count" string="false">12</｜DSML｜parameter>\n'
        "</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
        DEEPSEEK.replace("CALL", "\n\nCALL"),
    ),
    Sample(
        "glm-4.7",
        "<tool_call>save<arg_key>text</arg_key><arg_value>007</arg_value>"
        "<arg_key>count</arg_key><arg_value>12</arg_value></tool_call>",
        "[gMASK]<sop><|user|>Hi.<|assistant|></think>CALL",
    ),
    Sample(
        "kimi-k2",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.save:0"
        f"<|tool_call_argument_begin|>{JSON}<|tool_call_end|><|tool_calls_section_end|>",
        "<|im_user|>user<|im_middle|>Hi.<|im_end|>"
        "<|im_assistant|>assistant<|im_middle|>CALL<|im_end|>",
    ),
    Sample(
        "kimi-k3",
        '<|open|>tools<|sep|><|open|>call tool="save" index="1"<|sep|>'
        '<|open|>argument key="text" type="string"<|sep|>007<|close|>argument<|sep|>'
        '<|open|>argument key="count" type="number"<|sep|>12<|close|>argument<|sep|>'
        "<|close|>call<|sep|><|close|>tools<|sep|>",
        '<|open|>message role="user"<|sep|>Hi.<|close|>message<|sep|><|end_of_msg|>'
        '<|open|>message role="assistant"<|sep|><|open|>think<|sep|><|close|>think<|sep|>'
        "<|open|>response<|sep|><|close|>response<|sep|>CALL<|close|>message<|sep|><|end_of_msg|>",
    ),
    Sample(
        "llama-3",
        f"<|python_tag|>{ENVELOPE}",
        "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\n"
        "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n<|eot_id|>"
        "<|start_header_id|>user<|end_header_id|>\n\nHi.<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\nCALL<|eot_id|>",
    ),
    Sample(
        "llama-4",
        "<|python_start|>[save(text='007', count=12)]<|python_end|>",
        "<|begin_of_text|><|header_start|>user<|header_end|>\n\nHi.<|eot|>"
        "<|header_start|>assistant<|header_end|>\n\nCALL<|eot|>",
    ),
    Sample("mistral-v3", f"[TOOL_CALLS] [{ENVELOPE}]", "<s>[INST] Hi.[/INST]CALL</s>"),
    Sample("mistral-v13", f"[TOOL_CALLS]save[ARGS]{JSON}", "<s>[INST]Hi.[/INST]CALL</s>"),
    Sample(
        "gemma-4",
        '<|tool_call>call:save{text:<|"|>007<|"|>,count:12}<tool_call|>',
        "<bos><|turn>user\nHi.<turn|>\n<|turn>model\nCALL<turn|>\n",
    ),
    Sample(
        "minimax-m2",
        f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
        "]~!b[]~b]user\nHi.[e~[\n]~b]ai\n\nCALL[e~[\n",
    ),
]

every_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.format)


def test_every_format_has_a_grammar():
    assert sorted(BY_FORMAT) == sorted(formats.names())


@every_sample
def test_a_call_is_accepted(sample):
    assert BY_FORMAT[sample.format].read(sample.call) == Reply("", "", (CALL,))


@every_sample
def test_a_broken_call_is_rejected(sample):
    call = sample.call
    broken = [call[:end] for end in range(call.index("save"), len(call))]
    broken += [call.replace(*slip) for slip in [("save", ""), ("count", "text"), ("12", "[1,,2]")]]
    for text in broken:
        with pytest.raises(Rejected):
            BY_FORMAT[sample.format].read(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>\nHm.\n</think>\n\nYes.<|im_end|>", Reply("Hm.", "Yes.", ())),
        ("One. CALL Two.", Reply("", "One.  Two.", (CALL,))),
        ("<think>CALL</think>", Reply("CALL", "", ())),
        ("Write `CALL`.", Reply("", "Write `CALL`.", ())),
        ("~~~\nCALL\n~~~\nCALL", Reply("", "~~~\nCALL\n~~~", (CALL,))),
        ("The ` key.\nCALL", Reply("", "The ` key.", (CALL,))),
        ("<think>CALL", None),
        ("```\nCALL", None),
        ("<|im_end|>CALL", None),
    ],
)
def test_where_a_call_stands_decides_what_it_is(text, expected):
    reference, call = BY_FORMAT["json"], f"<tool_call>{ENVELOPE}</tool_call>"
    if expected is None:
        with pytest.raises(Rejected):
            reference.read(text.replace("CALL", call))
    else:
        texts = [each.replace("CALL", call) for each in (expected.reasoning, expected.content)]
        assert reference.read(text.replace("CALL", call)) == Reply(*texts, expected.calls)


@every_sample
def test_a_transcript_is_accepted(sample):
    text = sample.transcript.replace("CALL", sample.call)
    turns = [Turn("user", "Hi."), Turn("assistant", "", calls=(CALL,))]
    assert read_transcript(BY_FORMAT[sample.format].strict, text) == ({}, turns)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("json", "<|im_start|>user\nHi.<|im_start|>assistant\nYes.<|im_end|>\n"),
        ("json", "<|im_start|>robot\nHi.<|im_end|>\n"),
        ("antml", "<|im_start|>user\n<function_results>\n</function_results><|im_end|>\n"),
        ("harmony", "<|start|>user<|message|>Hi.<|end|>"),
        ("deepseek-v3", "<｜begin▁of▁sentence｜><｜Assistant｜>Yes.<｜User｜>Hi."),
        ("glm-4.7", "[gMASK]<sop><|observation|><tool_response>1<|user|>Hi."),
        ("mistral-v13", "<s>[INST]Hi.[/INST]Yes.[/INST]</s>"),
        ("gemma-4", "<bos><|turn>user\nHi.<|turn>model\nYes.<turn|>\n"),
    ],
)
def test_turns_out_of_order_are_rejected(name, text):
    with pytest.raises(Rejected):
        read_transcript(BY_FORMAT[name].strict, text)


@every_sample
def test_a_broken_transcript_is_rejected(sample):
    text = sample.transcript.replace("CALL", sample.call)
    for broken in ("Hello." + text, text[1:], text[: text.index("007")], text.replace("save", "")):
        with pytest.raises(Rejected):
            read_transcript(BY_FORMAT[sample.format].strict, broken)
