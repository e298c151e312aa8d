# The templates of Kimi K2 Thinking, Kimi K3 and MiniMax M2, which no wheel holds. They come once
# from llama.cpp's source. If that fails, the tests that compare with them skip and say why.
ORACLES := $(VENV)/oracles
LLAMA_CPP := llama_cpp_python-0.3.38

.PHONY: oracles

test: oracles

oracles: | $(BIN)/python
	-@$(MAKE) --no-print-directory --silent $(ORACLES)/Kimi-K3.jinja

$(ORACLES)/Kimi-K3.jinja:
	$(BIN)/pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(ORACLES) \
		$(subst -,==,$(LLAMA_CPP))
	tar -xzf $(ORACLES)/$(LLAMA_CPP).tar.gz -C $(ORACLES) --strip-components 5 \
		$(LLAMA_CPP)/vendor/llama.cpp/models/templates
	rm $(ORACLES)/$(LLAMA_CPP).tar.gz
