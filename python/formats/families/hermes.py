"""`json`: the Hermes format, as Qwen's official templates write it."""

from formats.families.reply import Calls, JsonEnvelope, Reply, Thinking

REPLY = Reply(
    thinking=Thinking("<think>\n{reasoning}\n</think>\n\n"),
    calls=Calls("<tool_call>\n{arguments}\n</tool_call>", JsonEnvelope(), separator="\n"),
    stop=("<|im_end|>", "<|endoftext|>"),
    trim=True,
)
