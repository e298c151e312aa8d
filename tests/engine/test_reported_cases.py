"""The cases from public bug reports in `../shared/cases/parse.jsonl`."""

import formats
from tests.engine.streaming import calls_of, outline, parse_every_way, stream
from tests.shared import shared_records


def test_each_case_is_read_as_expected_at_every_split():
    for case in shared_records("cases/parse.jsonl"):
        codec, text, expected = formats.get(case["format"]), case["text"], case["expected"]
        options = {"tools": case["tools"]}
        completion = parse_every_way(codec, text, **options)

        for field in ("reasoning", "content"):
            assert expected[field] in (None, getattr(completion, field).strip()), case["id"]
        calls = [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
        assert repr(calls_of(completion)) == repr(calls), case["id"]
        assert bool(completion.problems) == expected["problem"], case["id"]

        data = text.encode()
        for at in range(len(data)):
            split = stream(codec, [data[:at], data[at:]], **options)
            assert outline(split) == outline(completion), (case["id"], at)
