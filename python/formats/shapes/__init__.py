"""The JSON shapes of APIs, datasets and logs, read as conversations and written from them."""

from formats.shapes.catalog import Shape, names
from formats.shapes.detection import is_log_line, is_message
from formats.shapes.dumping import dump
from formats.shapes.loading import detect, load, load_all

__all__ = ["Shape", "detect", "dump", "is_log_line", "is_message", "load", "load_all", "names"]
