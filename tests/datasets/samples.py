"""Records and files for the tests of reading and running."""

import json
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
WEATHER = EXAMPLES / "weather.jsonl"
IMAGE = {"type": "image_url", "image_url": {"url": "https://example.com/sky.png"}}


def chat(text, **keys):
    return {**keys, "messages": [{"role": "user", "content": text}]}


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def rows(data):
    return [json.loads(line) for line in data.splitlines()]


def numbered(count, padding=0):
    """`count` records, of which every hundredth holds an image."""
    texts = ([IMAGE] if n % 100 == 99 else f"é{n}" + " sky" * padding for n in range(count))
    return jsonl(chat(text, id=n) for n, text in enumerate(texts))
