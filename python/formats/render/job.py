"""What one rendering knows beside its messages."""

from msgspec import Struct

from formats.tools import Toolset


class Job(Struct, frozen=True):
    tools: Toolset
    # The markers that content may hold, because a tokenizer will keep them as text.
    control: frozenset[str]
    # Each call's number, by `id(call)`, in a format that writes one.
    numbers: dict[int, int]
