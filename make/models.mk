.PHONY: test-models

# Grammars in xgrammar and in transformers, and the trial on a small model, which it downloads.
test-models: setup-heavy
	$(HEAVY)/pytest -q -s -m heavy tests/grammar
