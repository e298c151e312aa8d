"""Llama 3, which calls in JSON, and Llama 4, which calls in Python's syntax."""

from formats.families.reply import Calls, JsonEnvelope, Literals, Reply

LLAMA_3 = Reply(
    calls=Calls(
        call=("{arguments}", "<|python_tag|>{arguments}"),
        separator=("\n", ";"),
        arguments=JsonEnvelope(arguments_key=("parameters", "arguments")),
    ),
    stop=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"),
)

LLAMA_4 = Reply(
    calls=Calls(
        section=("[{calls}]", "<|python_start|>{gap}[{calls}]{gap}<|python_end|>"),
        call="{name}{arguments}",
        separator=", ",
        arguments=Literals(
            quotes=('"', "'", '"""', "'''"),
            escapes=True,
            keywords=True,
            true=("True", "true"),
            false=("False", "false"),
            null=("None", "null"),
        ),
        waits_for_section=True,
    ),
    stop=("<|eot|>", "<|eom|>", "<|end_of_text|>"),
)
