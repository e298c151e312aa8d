"""What it means for the engine to agree with a reference grammar on a text."""

import re
from contextlib import suppress

from tests.reference.grammar import Rejected
from tests.reference.reading import Reader, Reply, calls_of
from tests.reference.tools import types_of
from tests.reference.writing import TRACER

_MARKUP = re.compile(r"[<\[{`~]")


def check_agreement(reference, text, completion):
    """Says whether the strict grammar accepted the text."""
    try:
        expected = reference.read(text)
    except Rejected:
        readers = [Reader(grammar, types_of) for grammar in (reference.strict, reference.lenient)]
        _check_rejected(readers, text, completion)
        return False
    assert completion.problems == []
    assert Reply(completion.reasoning, completion.content, calls_of(completion)) == expected
    return True


def _check_rejected(readers, text, completion):
    calls = calls_of(completion)
    is_lost = TRACER in text and TRACER not in repr(completion)
    if not calls and not is_lost:
        return
    written = [found for reader in readers for found in reader.calls_anywhere(text)]
    for call in calls:
        assert call in [each for _, each in written], f"the text does not hold {call}"

    if is_lost:
        in_a_call = any(text.index(TRACER) in span and call in calls for span, call in written)
        is_tolerated = any(TRACER not in repr(reply) for reply in _replies(readers, [text]))
        assert in_a_call or is_tolerated, "text is lost"

    if calls and not completion.problems:
        # With nothing reported and no marker taken for text, all up to the last call is tolerated.
        has_markup = _MARKUP.search(completion.content + completion.reasoning)
        heads = [text[: span.stop] for span, call in written if call == calls[-1]]
        is_tolerated = any(reply.calls == calls for reply in _replies(readers, heads))
        assert has_markup or is_tolerated, "no tolerance allows these calls"


def _replies(readers, texts):
    for text in texts:
        for reader in readers:
            with suppress(Rejected):
                yield reader.reply(text)
