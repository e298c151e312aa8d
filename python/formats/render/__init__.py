"""Writes conversations in a format, as pieces: a plain `str` is content, and `Markup` is not."""

from formats.families.markup import Markup
from formats.render.renderer import Renderer
from formats.render.segments import Segment

__all__ = ["Markup", "Renderer", "Segment"]
