"""The logits processor, in `generate` on a tiny model with random weights."""

import pytest

import formats
from tests.grammar.samples import tool
from tests.tools.samples import BOOLEAN, record

pytestmark = pytest.mark.heavy

CODEC = formats.get("json")
TOOLS = formats.Toolset([tool(name, record(["on"], on=BOOLEAN)) for name in ("lamp", "fan")])


@pytest.fixture(scope="module")
def tokenizer():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.padding_side = "left"
    return tokenizer


@pytest.fixture(scope="module")
def generate(tokenizer):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.set_num_threads(1)
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    # Models often have more logits than their tokenizer has tokens.
    config = LlamaConfig(vocab_size=len(tokenizer) + 40, num_hidden_layers=1, **sizes)
    model = LlamaForCausalLM(config).eval()

    def generate(processor, prompts, **options):
        batch = tokenizer(prompts, padding=True, return_tensors="pt")
        output = model.generate(
            **batch, logits_processor=[processor], max_new_tokens=400, pad_token_id=2, **options
        )
        texts = tokenizer.batch_decode(output[:, batch["input_ids"].shape[1] :])
        replies = [CODEC.parse(text.partition("<|im_end|>")[0], TOOLS) for text in texts]
        assert not any(each.problems or TOOLS.check(*each.tool_calls) for each in replies), texts
        return [each.tool_calls[0].name for each in replies]

    return generate


def processor(tokenizer, *names):
    from formats.grammar.transformers import GrammarProcessor

    grammars = [CODEC.grammar(TOOLS, n, tokenizer=tokenizer, parallel_calls=False) for n in names]
    return GrammarProcessor(grammars if names[1:] else grammars[0], tokenizer)


@pytest.mark.parametrize(
    ("options", "copies"),
    [({}, 1), ({"do_sample": True, "num_return_sequences": 2}, 2), ({"num_beams": 2}, 1)],
    ids=["greedy", "samples", "beams"],
)
def test_each_prompt_of_a_batch_keeps_to_its_own_grammar(generate, tokenizer, options, copies):
    names = generate(processor(tokenizer, "lamp", "fan"), ["Hi", "A longer one"], **options)
    assert names == ["lamp"] * copies + ["fan"] * copies


def test_a_processor_can_be_used_again_and_with_drafts(generate, tokenizer):
    lamp = processor(tokenizer, "lamp")
    assert generate(lamp, ["Hi"]) == generate(lamp, ["Hi"]) == ["lamp"]
    assert generate(lamp, ["Other", "prompts"]) == ["lamp"] * 2
    assert generate(lamp, ['{"name": "lamp", "on": 1}'], prompt_lookup_num_tokens=3) == ["lamp"]


def test_wrong_grammars_are_refused(generate, tokenizer):
    from formats.grammar.transformers import GrammarProcessor

    with pytest.raises(formats.UsageError, match="2 grammars for a batch of 3"):
        generate(processor(tokenizer, "lamp", "fan"), ["a", "b", "c"])
    with pytest.raises(formats.UsageError, match='dialect="llguidance"'):
        GrammarProcessor(CODEC.grammar(TOOLS, dialect="xgrammar"), tokenizer)
