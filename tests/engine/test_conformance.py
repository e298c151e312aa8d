"""The `canitoolcall` suite, judged by its own checker."""

from canitoolcall.checks import case_status, run_checks
from canitoolcall.pytest_plugin import family_for
from canitoolcall.results import Observation, ParsedToolCall, ParseResult, Status

import formats
from tests.engine.streaming import random_pieces, stream

# It and `gemma4/sglang-text-before-call` want opposite things of the space before a call.
CONTRADICTED = "gemma4/vllm-text-before-call"


def as_result(completion):
    calls = tuple(ParsedToolCall(call.name, call.raw) for call in completion.tool_calls)
    return ParseResult(completion.content, completion.reasoning, calls)


def test_the_suite_passes_strictly_whole_and_streamed(canitoolcall_fixture):
    fixture = canitoolcall_fixture
    codec, text = formats.for_model(fixture.reference_model), fixture.raw_output
    options = {
        "tools": list(fixture.tools),
        "prompt": fixture.generation_prompt,
        "finish_reason": "length" if "truncated" in fixture.tags else "stop",
    }
    splits = {"one": [text], "token": text}
    splits |= {f"rand:{seed}:8": random_pieces(text, seed) for seed in range(1, 6)}
    observation = Observation(
        as_result(codec.parse(text, **options)),
        {name: as_result(stream(codec, pieces, **options)) for name, pieces in splits.items()},
    )
    rows = run_checks(fixture, family_for(fixture), observation)
    expected = Status.SOFT_PASS if fixture.id == CONTRADICTED else Status.PASS
    assert case_status(rows) == expected, [row.detail for row in rows if row.status != Status.PASS]
