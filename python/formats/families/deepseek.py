"""DeepSeek V3 and V3.1: a header, then JSON."""

from formats.families.reply import Calls, Json, Reply, Thinking


def _reply(call: str, separator: str) -> Reply:
    return Reply(
        thinking=Thinking("<think>{reasoning}</think>"),
        calls=Calls(
            section="<｜tool▁calls▁begin｜>{calls}<｜tool▁calls▁end｜>",
            call="<｜tool▁call▁begin｜>{gap}" + call + "{gap}<｜tool▁call▁end｜>",
            separator=separator,
            arguments=Json(),
        ),
        stop=("<｜end▁of▁sentence｜>",),
        trim=True,
    )


V3 = _reply("function<｜tool▁sep｜>{name}\n```json\n{arguments}\n```", separator="\n")
V3_1 = _reply("{name}<｜tool▁sep｜>{arguments}", separator="")
