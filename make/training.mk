.PHONY: test-training

# A few steps of TRL's trainer. The other tests of tokens run again here, on tokenizers 0.x,
# except those against openai-harmony, of which this environment has only vLLM's fork.
test-training: setup-heavy
	$(HEAVY)/pytest -q -m '' -k 'not openai_harmony' tests/tokens
