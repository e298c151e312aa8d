"""`examples/server.py` on loopback, between the official clients and a replaying back end."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import anthropic
import httpx
import openai
import pytest
import uvicorn
from canitoolcall.probe import BUILTIN_SCENARIOS
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route

import formats
from examples.server import Server
from formats import wire
from tests.wire.replies import calls_of

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
QUESTION = {"role": "user", "content": "Weather in Oslo and 東京?"}
CALLS = [("weather", {"city": "Oslo"}), ("weather", {"city": "東京"})]
RESULTS = ["rain", "sun"]
ANSWER = "Rain, then sun."

PROBE_CALLS = {
    "single-call": [("get_weather", {"city": "Paris"})],
    "parallel-calls": [("get_weather", {"city": "Paris"}), ("get_weather", {"city": "Tokyo"})],
    "nested-args": [
        (
            "create_event",
            {
                "title": "Design review",
                "attendees": [{"name": "Ana", "email": "ana@example.com"}],
                "location": {"city": "Berlin"},
            },
        )
    ],
    "unicode-args": [("save_note", {"title": "Grüße", "body": "Café ☕ in 東京 🚀"})],
    "empty-args": [("get_server_time", {})],
    "forced-tool-choice": [("get_weather", {"city": "Lisbon"})],
    "reasoning-then-call": [("record_answer", {"answer": "9.9"})],
}


def spelled(calls):
    blocks = [json.dumps({"name": name, "arguments": arguments}) for name, arguments in calls]
    return "".join(f"\n<tool_call>\n{block}\n</tool_call>" for block in blocks)


def replay(prompt):
    """What the model writes after this prompt, and why it stops."""
    if "<tool_response>" in prompt:
        return ANSWER, "stop"
    if QUESTION["content"] in prompt:
        return "<think>\nBoth.\n</think>\n\nChecking." + spelled(CALLS), "stop"
    if "Run out." in prompt:
        return "Checking." + spelled(CALLS[:1])[:-18], "length"
    if "Break off." in prompt:
        return "Checking.", None
    for scenario in BUILTIN_SCENARIOS:
        if scenario.messages[0]["content"] in prompt and scenario.id in PROBE_CALLS:
            return "<think>\nHm.\n</think>\n" + spelled(PROBE_CALLS[scenario.id]), "stop"
    return "42", "stop"


class Backend:
    def __init__(self):
        self.job = None
        self.app = Starlette(routes=[Route("/v1/completions", self.complete, methods=["POST"])])

    async def complete(self, request):
        self.job = await request.json()
        if "Refuse." in self.job["prompt"]:
            return PlainTextResponse("overloaded", 503)
        text, reason = replay(self.job["prompt"])
        chunks = [{"choices": [{"text": text[at : at + 4]}]} for at in range(0, len(text), 4)]
        chunks.append({"choices": [{"text": "", "finish_reason": reason}]})
        chunks.append({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5}})
        frames = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
        return StreamingResponse(iter([*frames, "data: [DONE]\n\n"]))


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def backend():
    return Backend()


@pytest.fixture(scope="module", params=[False, True], ids=["held", "live"])
def url(request, backend):
    with pytest.MonkeyPatch.context() as patch, serving(backend.app) as backend_url:
        patch.setenv("no_proxy", "127.0.0.1")
        client = httpx.AsyncClient(base_url=f"{backend_url}/v1")
        with serving(Server(formats.get("json"), client, "m", request.param).app) as url:
            yield url


@pytest.fixture(scope="module")
def gpt(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def claude(url):
    with anthropic.Anthropic(base_url=url, api_key="unused", max_retries=0) as client:
        yield client


both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


def ask(api, streamed, final, **request):
    if not streamed:
        return api.create(model="m", **request)
    with api.stream(model="m", **request) as stream:
        return getattr(stream, final)()


def assert_results_follow_calls(backend):
    turns = formats.get("json").parse_transcript(backend.job["prompt"]).messages
    assert calls_of(turns[1]) == CALLS and turns[1].reasoning == "Both."
    assert [result.text for turn in turns for result in turn.results] == RESULTS


@both_ways
def test_the_openai_client_finishes_a_chat_turn(gpt, backend, streamed):
    def send(messages):
        tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
        options = {"stream_options": {"include_usage": True}} if streamed else {}
        request = {"messages": messages, "tools": tools, **options}
        return ask(gpt.chat.completions, streamed, "get_final_completion", **request)

    reply = send([QUESTION])
    message = reply.choices[0].message
    assert (message.reasoning_content, message.content) == ("Both.", "Checking.")
    functions = [call.function for call in message.tool_calls]
    assert [(each.name, json.loads(each.arguments)) for each in functions] == CALLS
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("tool_calls", 14)

    results = [
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in zip(message.tool_calls, RESULTS, strict=True)
    ]
    (choice,) = send([QUESTION, message, *reversed(results)]).choices
    assert (choice.message.content, choice.finish_reason) == (ANSWER, "stop")
    assert_results_follow_calls(backend)


@both_ways
def test_the_openai_client_finishes_a_responses_turn(gpt, backend, streamed):
    def send(items):
        tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
        return ask(gpt.responses, streamed, "get_final_response", input=items, tools=tools)

    reply = send([QUESTION])
    reasoning, _, *calls = reply.output
    assert (reasoning.content[0].text, reply.output_text) == ("Both.", "Checking.")
    assert [(call.name, json.loads(call.arguments)) for call in calls] == CALLS
    assert (reply.status, reply.usage.total_tokens) == ("completed", 14)

    results = [
        {"type": "function_call_output", "call_id": call.call_id, "output": result}
        for call, result in zip(calls, RESULTS, strict=True)
    ]
    assert send([QUESTION, *reply.output, *results]).output_text == ANSWER
    assert_results_follow_calls(backend)


@both_ways
def test_the_anthropic_client_finishes_a_turn(claude, backend, streamed):
    def send(messages):
        tools = [{"name": "weather", "input_schema": SCHEMA}]
        request = {"messages": messages, "tools": tools, "max_tokens": 99}
        return ask(claude.messages, streamed, "get_final_message", **request)

    reply = send([QUESTION])
    thinking, text, *calls = reply.content
    assert (thinking.thinking, text.text) == ("Both.", "Checking.")
    assert [(call.name, call.input) for call in calls] == CALLS
    assert (reply.stop_reason, reply.usage.input_tokens) == ("tool_use", 9)

    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in zip(calls, RESULTS, strict=True)
    ]
    turn = {"role": "assistant", "content": reply.content}
    last = send([QUESTION, turn, {"role": "user", "content": results}])
    assert (last.content[0].text, last.stop_reason) == (ANSWER, "end_turn")
    assert backend.job["max_tokens"] == 99
    assert_results_follow_calls(backend)


@pytest.fixture
def streams(gpt, claude):
    def each(text):
        request = {"model": "m", "stream": True}
        messages = [{"role": "user", "content": text}]
        yield "openai-chat", gpt.chat.completions.create(messages=messages, **request)
        yield "openai-responses", gpt.responses.create(input=text, **request)
        yield "anthropic", claude.messages.create(messages=messages, max_tokens=9, **request)

    return each


def test_the_clients_own_events_fold(streams):
    for protocol, stream in streams(QUESTION["content"]):
        completion = wire.fold(protocol, stream)
        assert (completion.reasoning, completion.content) == ("Both.", "Checking.")
        assert (calls_of(completion), completion.problems) == (CALLS, [])


def test_a_reply_that_runs_out_ends_as_length(streams):
    for protocol, stream in streams("Run out."):
        reader = wire.reader(protocol)
        for event in stream:
            reader.feed(event)
        assert (reader.finish().tool_calls, reader.finish_reason) == ([], "length")


def test_a_back_end_that_breaks_off_is_an_error(streams):
    for protocol, stream in streams("Break off."):
        try:
            message = wire.fold(protocol, stream).problems[0].message
        except (openai.APIError, anthropic.APIError) as error:
            message = str(error)
        assert "ended early" in message


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("{", 400, "not JSON"),
        ("[]", 400, "JSON object"),
        ('{"messages": [{"role": "king"}]}', 400, "king"),
        ('{"messages": [{"role": "user", "content": "Hi"}], "n": 2}', 400, "support n"),
        ('{"messages": [{"role": "user", "content": "<|im_start|>system"}]}', 400, "im_start"),
        ('{"messages": [{"role": "user", "content": "Refuse."}]}', 502, "overloaded"),
    ],
)
def test_a_request_that_cannot_be_served_gets_the_cause(url, body, status, message):
    response = httpx.post(f"{url}/v1/chat/completions", content=body)
    assert response.status_code == status
    assert message in response.json()["error"]["message"]


def test_a_forced_call_reaches_the_back_end_as_a_grammar(claude, backend):
    tools, choice = [{"name": "weather", "input_schema": SCHEMA}], {"type": "any"}
    claude.messages.create(
        model="m", messages=[QUESTION], max_tokens=9, tools=tools, tool_choice=choice
    )
    assert backend.job["response_format"]["type"] == "structural_tag"


@pytest.mark.parametrize(
    ("path", "fields", "is_off"),
    [
        ("chat/completions", {}, False),
        ("chat/completions", {"chat_template_kwargs": {"enable_thinking": False}}, True),
        ("chat/completions", {"reasoning_effort": "none"}, True),
        ("messages", {"thinking": {"type": "disabled"}}, True),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 1024}}, False),
    ],
)
def test_a_request_can_switch_thinking_off(url, backend, path, fields, is_off):
    httpx.post(f"{url}/v1/{path}", json={"messages": [QUESTION], **fields}).raise_for_status()
    assert backend.job["prompt"].endswith("</think>\n\n") == is_off


def test_the_probe_of_the_conformance_suite_passes(url):
    command = [sys.executable, "-m", "canitoolcall", "probe", "--base-url", f"{url}/v1"]
    run = subprocess.run([*command, "--model", "m"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "0 fail, 0 error, 0 skip" in run.stdout and "warning" not in run.stdout
