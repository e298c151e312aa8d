"""Tools: their definitions and schemas, and the checking and repair of calls to them."""

from formats.tools.functions import tool
from formats.tools.toolset import Tools, Toolset, as_toolset

__all__ = ["Tools", "Toolset", "as_toolset", "tool"]
