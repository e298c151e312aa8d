"""The description types, and one file for each format."""

from formats.families.declarations import JsonArray, JsonLines
from formats.families.format import Format, Head, Insert, Layout, Prompting, Results
from formats.families.reply import Calls, Json, JsonEnvelope, Literals, Reply, Tagged, Thinking

__all__ = [
    "Calls",
    "Format",
    "Head",
    "Insert",
    "Json",
    "JsonArray",
    "JsonEnvelope",
    "JsonLines",
    "Layout",
    "Literals",
    "Prompting",
    "Reply",
    "Results",
    "Tagged",
    "Thinking",
]
