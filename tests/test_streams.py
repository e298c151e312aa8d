import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import formats
from formats.streams import parse_async_stream, parse_stream
from tests.engine.streaming import check_events, outline, random_pieces

TEXT = '<think>Hm 格.</think>Hi <tool_call>\n{"name": "save", "arguments": {"a": 1}}\n</tool_call>'


def plainly(parser, chunks, *args):
    return list(parse_stream(parser, chunks, *args))


def asynchronously(parser, chunks, *args):
    async def source():
        for chunk in chunks:
            yield chunk

    async def collect():
        return [event async for event in parse_async_stream(parser, source(), *args)]

    return asyncio.run(collect())


@pytest.mark.parametrize("run", [plainly, asynchronously])
@pytest.mark.parametrize("data", [TEXT, TEXT.encode(), bytearray(TEXT.encode())], ids=type)
def test_the_events_add_up_to_the_completion(run, data):
    codec = formats.get("json")
    parser = codec.parser()
    check_events(run(parser, random_pieces(data, 0)), parser.completion)
    assert outline(parser.completion) == outline(codec.parse(TEXT))


@pytest.mark.parametrize("run", [plainly, asynchronously])
def test_the_finish_reason_is_asked_for_after_the_last_chunk(run):
    order = []

    def chunks():
        yield "Hi"
        order.append("chunks")

    run(formats.get("json").parser(), chunks(), lambda: order.append("reason"))
    assert order == ["chunks", "reason"]


def test_an_event_comes_before_the_next_chunk_is_read():
    chunks = iter(["Hello", " there"])
    assert next(parse_stream(formats.get("json").parser(), chunks)).text == "Hello"
    assert list(chunks) == [" there"]


@pytest.mark.parametrize("way", ["parse", "feed"])
def test_other_threads_run_while_a_large_input_is_read(way):
    codec, text = formats.get("json"), "Some `code` and <tags>. " * 200_000
    read = codec.parse if way == "parse" else lambda text: codec.parser().feed(text)
    read("Hi")
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    # Now a thread runs only when this one lets go of the GIL by itself.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        has_run = any(read(text) and ran for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert has_run


def test_threads_share_a_codec_and_a_toolset():
    codec = formats.get("qwen3-xml")
    schema = {"type": "object", "properties": {"a": {"type": "string"}}}
    tools = formats.Toolset([{"name": "save", "parameters": schema}])

    def read(number):
        text = f"<tool_call><function=save><parameter=a>{number}</parameter></function></tool_call>"
        parser = codec.parser(tools=tools, prompt="")
        plainly(parser, text)
        return parser.completion.tool_calls[0].arguments["a"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, range(400))) == [str(number) for number in range(400)]
