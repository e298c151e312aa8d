import random

import pytest

import formats
from formats.tokens import load_tokenizer
from tests.tokens import vocabularies
from tests.tokens.chats import TOOLS, chat, random_chat, say
from tests.tokens.vocabularies import SMOLLM2, SMOLLM3, adapted, built, sentencepiece

CALL = '<tool_call>\n{"name": "find", "arguments": {"q": "a"}}\n</tool_call>'
TOKENIZERS = {
    "built in": ("harmony", lambda: "o200k_harmony"),
    "tiktoken": ("harmony", vocabularies.tiktoken_harmony),
    "Tekken": ("mistral-nemo", lambda: vocabularies.TEKKEN),
    "markers as added tokens": ("json", lambda: adapted(SMOLLM3)),
    "markers as text": ("json", lambda: adapted(SMOLLM2)),
    "byte fallback": ("antml", lambda: built(sentencepiece(["<|im_start|>", "<|im_end|>"]))),
}


def read(codec, ids, tokenizer):
    parser = codec.parser(TOOLS, tokenizer=tokenizer)
    for id in ids:
        parser.feed_tokens([id])
    parser.finish()
    return parser.completion


def outcome(completion):
    calls = [(call.name, call.arguments) for call in completion.tool_calls]
    return completion.reasoning, completion.content, calls, [p.kind for p in completion.problems]


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_ids_and_text_parse_alike_wherever_they_end(kind):
    name, get_tokenizer = TOKENIZERS[kind]
    codec, tokenizer, rng = formats.get(name), load_tokenizer(get_tokenizer()), random.Random(kind)
    for _ in range(40):
        messages = random_chat(rng, reasons=codec.format.holds_reasoning).messages
        turn = next(message for message in messages if message.role == "assistant")
        text = "".join(codec.renderer.replies(chat(say("user", "Hi"), turn))[1])
        for cut in (text, text[: rng.randrange(len(text))]):
            completion = read(codec, tokenizer.encode(cut), tokenizer)
            assert outcome(completion) == outcome(codec.parse(cut, TOOLS))


def test_text_that_spells_a_control_token_is_text():
    codec, tokenizer = formats.get("json"), adapted(SMOLLM3)
    assert len(read(codec, tokenizer.encode(CALL), tokenizer).tool_calls) == 1
    spelled = CALL + "<|im_end|>"
    assert outcome(read(codec, tokenizer.encode_plain(spelled), tokenizer)) == ("", spelled, [], [])


def test_harmony_needs_no_tokenizer():
    tokenizer = load_tokenizer("o200k_harmony")
    ids = tokenizer.encode("<|channel|>final<|message|>") + tokenizer.encode_plain("🫠<|end|>")
    assert read(formats.get("harmony"), [*ids, 200002], None).content == "🫠<|end|>"
