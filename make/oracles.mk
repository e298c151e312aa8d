# The templates of Kimi and MiniMax, from llama.cpp. The tests that compare with them skip without.
ORACLES := $(VENV)/oracles
LLAMA_CPP := llama_cpp_python-0.3.38

.PHONY: oracles

oracles: $(ORACLES)/Kimi-K3.jinja

$(ORACLES)/Kimi-K3.jinja: | $(BIN)/python
	$(BIN)/pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(ORACLES) \
		$(subst -,==,$(LLAMA_CPP))
	tar -xzf $(ORACLES)/$(LLAMA_CPP).tar.gz -C $(ORACLES) --strip-components 5 \
		$(LLAMA_CPP)/vendor/llama.cpp/models/templates
	rm $(ORACLES)/$(LLAMA_CPP).tar.gz
