"""How often a very small model writes a valid call, without a grammar and with one."""

from itertools import product

import pytest

import formats
from formats import Conversation, Message, Text
from tests.grammar.samples import CORE, EDIT, tool
from tests.tools.samples import STRING, record

pytestmark = pytest.mark.heavy

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_NEW_TOKENS = 160

WEATHER = tool("get_weather", record(["city"], city=STRING, unit={"enum": ["C", "F"]}))
TIMER = tool("set_timer", record(["minutes"], minutes={"type": "integer", "minimum": 1}))
CITIES = ("Paris", "Oslo", "Lima", "Cairo", "Tokyo", "Quito", "Perth", "Delhi", "Rome", "Accra")
TASKS = [
    *((WEATHER, f"Weather in {city}, in {unit}?") for city, unit in product(CITIES, "CF")),
    *((TIMER, f"Set a timer for {minutes} minutes.") for minutes in range(2, 47, 3)),
    *(
        (EDIT, f"In {path}, replace {old} with new_{old}.")
        for path, old in product(("a.py", "main.c", "app.js"), ("x", "total", "name", "run", "id"))
    ),
]


@pytest.fixture(scope="module")
def model_and_tokenizer():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    tokenizer.add_tokens(list(formats.get("harmony").format.turn_markers), special_tokens=True)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    model.resize_token_embeddings(len(tokenizer))
    return model, tokenizer


def sample(model, tokenizer, codec, tools, questions, processors):
    """For each question, whether the reply finished and whether it is valid calls."""
    chats = [Conversation((Message("user", (Text(each),)),)) for each in questions]
    prompts = [codec.encode_prompt(chat, tokenizer, tools=tools) for chat in chats]
    batch = tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
    stops = {tokenizer.eos_token_id, *tokenizer.convert_tokens_to_ids(list(codec.stop))}
    output = model.generate(
        **batch,
        max_new_tokens=MAX_NEW_TOKENS,
        do_sample=False,
        eos_token_id=sorted(stops),
        logits_processor=processors,
    )
    for ids in output[:, batch["input_ids"].shape[1] :].tolist():
        end = next((at for at, id in enumerate(ids) if id in stops), None)
        reason = "length" if end is None else "stop"
        completion = codec.parse(tokenizer.decode(ids[:end]), tools, finish_reason=reason)
        calls = completion.tool_calls
        is_valid = bool(calls) and not completion.problems and not any(map(tools.check, calls))
        yield end is not None, is_valid


@pytest.mark.parametrize("name", CORE)
def test_every_reply_that_finishes_under_the_grammar_is_a_valid_call(model_and_tokenizer, name):
    from formats.grammar.transformers import GrammarProcessor

    codec, tokenizer = formats.get(name), model_and_tokenizer[1]
    free, held = [], []
    for definition in (WEATHER, TIMER, EDIT):
        tools = formats.Toolset([definition])
        questions = [question for each, question in TASKS if each is definition]
        grammar = codec.grammar(tools, "required", tokenizer=tokenizer, parallel_calls=False)
        job = (*model_and_tokenizer, codec, tools, questions)
        free += sample(*job, [])
        held += sample(*job, [GrammarProcessor(grammar, tokenizer)])
    for label, results in (("without", free), ("with", held)):
        finished, valid = map(sum, zip(*results, strict=True))
        print(f"\n{name} {label} the grammar: {finished} of {len(results)} finish, {valid} valid")
    assert all(is_valid for has_finished, is_valid in held if has_finished)
    assert sum(valid for _, valid in held) > max(sum(valid for _, valid in free), len(held) / 2)
