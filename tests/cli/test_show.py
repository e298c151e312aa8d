import re
from html.parser import HTMLParser
from pathlib import Path

import click
import pytest

import formats
from tests.datasets.samples import IMAGE, WEATHER, chat, jsonl, rows

FIRST, SECOND, _ = map(formats.load, rows(WEATHER.read_bytes()))
HOSTILE = "</pre><script>alert(1)</script>&amp;\x1b[2J\x9b\r\u202e"
SPELLED = "</pre><script>alert(1)</script>&amp;\\x1b[2J\\x9b\\r\\u202e"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", formats.names())
def test_without_colour_the_text_is_the_transcript(cli, name):
    shown = cli("show", WEATHER, "--to", name, "--skip", 1, "-n", 1)
    heading, _, text = shown.out.partition("\n")
    assert heading.endswith(f"weather.jsonl:2 · parallel-calls · {name}")
    assert text == formats.get(name).render(SECOND) + "\n\n"


def test_the_prompt_can_be_shown(cli):
    shown = cli("show", WEATHER, "--prompt", "-n", 1).out
    assert formats.get("harmony").render_prompt(FIRST) in shown


def test_a_transcript_is_shown_in_its_own_format(cli):
    Path("in.jsonl").write_bytes(jsonl([formats.dump(FIRST, "antml")]))
    assert formats.get("antml").render(FIRST) in cli("show", "in.jsonl").out


def test_each_kind_of_text_has_a_style_of_its_own(cli):
    shown = cli("show", WEATHER, "--to", "json", "-n", 1, "--color").out
    pieces = ["<|im_start|>", "<think>", "This needs", '{"city": "Oslo', '{"celsius"', "It is 4"]
    styles = [re.search(rf"((\x1b\[\d+m)*){re.escape(piece)}", shown)[1] for piece in pieces]
    assert len(set(styles)) == len(pieces)
    assert formats.get("json").render(FIRST) in click.unstyle(shown)


def test_control_characters_and_markup_stay_text(cli):
    Path("in.jsonl").write_bytes(jsonl([chat(HOSTILE, id=HOSTILE)]))
    assert click.unstyle(cli("show", "in.jsonl", "--color").out).count(SPELLED) == 2
    assert cli("show", "in.jsonl", "-o", "page.html").status == 0
    page = Page(Path("page.html").read_text(encoding="utf-8"))
    assert page.text.count(SPELLED) == 2
    assert page.tags.isdisjoint({"script", "link", "img"})


def test_a_refused_record_is_named_and_the_rest_are_shown(cli):
    Path("in.jsonl").write_bytes(jsonl([chat([IMAGE]), chat("Still here")]))
    status, out, err = cli("show", "in.jsonl")
    assert (status, "Still here" in out, err.startswith("in.jsonl:1: ")) == (1, True, True)


def test_tokens_are_parted_and_the_trained_ones_marked(cli):
    messages = [*chat("Hi 🌊")["messages"], {"role": "assistant", "content": "Hello there"}]
    Path("in.jsonl").write_bytes(jsonl([{"messages": messages}]))
    heading, _, text = cli("show", "in.jsonl", "--tokens").out.partition("\n")
    [sample] = formats.get("harmony").samples(formats.load(messages))
    assert heading.endswith(f"sample 1 of 1 · {len(sample.input_ids)} tokens, 6 trained")
    assert text.endswith(
        "<|message|>│Hi│ \\xf0\\x9f\\x8c│\\x8a│<|end|>│<|start|>│assistant"
        "⟦<|channel|>│final│<|message|>│Hello│ there│<|return|>⟧\n\n"
    )


def test_tokens_with_nothing_to_train_are_those_of_the_prompt(cli):
    Path("in.jsonl").write_bytes(jsonl([chat(HOSTILE)]))
    plain = cli("show", "in.jsonl", "--tokens", "--model", "unsloth/gpt-oss-20b-GGUF").out
    assert " · prompt · " in plain
    assert "⟦" not in plain
    page = Page(cli("show", "in.jsonl", "--tokens", "--html").out)
    assert "</pre><script>alert(1)</script>&amp;\\x1b[2J" in page.text
    assert "script" not in page.tags


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--tokens", "--to", "json"], "need a tokenizer"), (["--tokenizer", "x"], "add --tokens")],
)
def test_tokens_and_a_tokenizer_go_together(cli, flags, cause):
    status, _, err = cli("show", WEATHER, *flags)
    assert (status, cause in err) == (2, True)
