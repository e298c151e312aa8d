"""Reads a whole transcript back into a conversation."""

from formats.transcripts.reader import Reader

__all__ = ["Reader"]
