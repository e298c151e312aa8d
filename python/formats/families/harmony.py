"""`harmony`: OpenAI's format for gpt-oss."""

from formats.families.reply import Calls, Channels, Json, Reply

REPLY = Reply(
    channels=Channels(
        start="<|start|>",
        channel="<|channel|>",
        content_type="<|constrain|>",
        body="<|message|>",
        end=("<|end|>", "<|call|>", "<|return|>"),
        role="assistant",
        recipient="to=",
        namespace="functions.",
        reasoning=("analysis",),
        text=("final", "commentary"),
        audience=("assistant", "user", "all"),
        freeform=("python",),
    ),
    calls=Calls("{arguments}<|call|>", Json(compact=True)),
    stop=("<|return|>", "<|call|>", "<|endoftext|>"),
)
