"""An OpenAI- and Anthropic-compatible endpoint over any raw `/v1/completions` back end.

pip install httpx starlette uvicorn
python examples/server.py --format json --backend http://127.0.0.1:8000/v1 --model Qwen/Qwen3-8B
"""

import argparse
import json
import logging
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx
import uvicorn
from msgspec.structs import replace
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

import formats
from formats import wire

PROTOCOLS = {
    "/v1/chat/completions": "openai-chat",
    "/v1/responses": "openai-responses",
    "/v1/messages": "anthropic",
}
SAMPLING = ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")
LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
UNSUPPORTED = ("previous_response_id", "conversation", "response_format", "logprobs")
# Without a limit, `/v1/completions` stops after 16 tokens.
DEFAULT_LIMIT = 4096

Json = dict[str, Any]
log = logging.getLogger("server")


class BackendError(Exception):
    pass


class Generation:
    """The back end's text, chunk by chunk. Afterwards it holds the finish reason and usage."""

    def __init__(self, response: httpx.Response) -> None:
        self.response = response
        self.finish_reason: str | None = None
        self.usage: wire.Usage | None = None

    async def __aiter__(self) -> AsyncIterator[str]:
        decoder = wire.EventDecoder()
        try:
            async for data in self.response.aiter_bytes():
                for chunk in decoder.feed(data):
                    if error := chunk.get("error"):
                        raise BackendError(f"the back end failed: {error}")
                    if usage := chunk.get("usage"):
                        self.usage = wire.Usage(usage["prompt_tokens"], usage["completion_tokens"])
                    for choice in chunk.get("choices") or ():
                        self.finish_reason = choice.get("finish_reason") or self.finish_reason
                        yield choice.get("text") or ""
        except (httpx.HTTPError, formats.LoadError) as error:
            raise BackendError(f"the back end's stream broke: {error}") from error
        finally:
            await self.response.aclose()
        if self.finish_reason is None:
            raise BackendError("the back end's stream ended early")


class Server:
    def __init__(
        self, codec: formats.Codec, backend: httpx.AsyncClient, model: str, stream_arguments: bool
    ) -> None:
        self.codec = codec
        self.backend = backend
        self.model = model
        self.stream_arguments = stream_arguments
        routes = [Route(path, self.answer, methods=["POST"]) for path in PROTOCOLS]
        self.app = Starlette(
            routes=[*routes, Route("/v1/models", self.models)],
            exception_handlers={formats.FormatsError: refuse, BackendError: refuse},
        )

    async def models(self, request: Request) -> Response:
        model = {"id": self.model, "object": "model", "created": 0, "owned_by": "formats"}
        return JSONResponse({"object": "list", "data": [model]})

    async def answer(self, request: Request) -> Response:
        protocol = PROTOCOLS[request.url.path]
        body = await read_body(request)
        conversation = formats.load(body, shape=protocol)
        if tool_choice(body) == "none":
            conversation = replace(conversation, tools=())
        prompt = self.codec_for(body).render_prompt(conversation)
        generation = await self.generate(prompt, conversation, body)
        writer = wire.writer(
            protocol, self.model, stream_arguments=self.stream_arguments, request=body
        )
        parser = self.codec.parser(tools=conversation.tools, prompt=prompt)

        if not body.get("stream"):
            async for text in generation:
                parser.feed(text)
            parser.finish(generation.finish_reason)
            reply = writer.response(parser.completion, generation.finish_reason, generation.usage)
            report(writer)
            return JSONResponse(reply)

        # Chat Completions sends usage in a chunk without choices, so only to clients that ask.
        wants_usage = protocol != "openai-chat" or field(body, "stream_options", "include_usage")

        async def events() -> AsyncIterator[bytes]:
            try:
                async for text in generation:
                    if frames := writer.write(parser.feed(text)):
                        yield frames
                usage = generation.usage if wants_usage else None
                yield writer.write(parser.finish(generation.finish_reason))
                yield writer.finish(generation.finish_reason, usage)
            except BackendError as error:
                yield writer.fail(str(error))
            report(writer)

        return StreamingResponse(events(), media_type="text/event-stream")

    def codec_for(self, body: Json) -> formats.Codec:
        """A request may switch thinking on or off, where the format has that option."""
        thinking = field(body, "chat_template_kwargs", "enable_thinking")
        if mode := field(body, "thinking", "type"):
            thinking = mode != "disabled"
        if effort := body.get("reasoning_effort") or field(body, "reasoning", "effort"):
            thinking = effort != "none"
        if thinking is not None:
            with suppress(formats.UsageError):
                return formats.get(self.codec.name, thinking=bool(thinking))
        return self.codec

    async def generate(
        self, prompt: str, conversation: formats.Conversation, body: Json
    ) -> Generation:
        stop = body.get("stop") or body.get("stop_sequences") or []
        job = {
            "model": self.model,
            "prompt": prompt,
            "max_tokens": next((body[key] for key in LIMITS if body.get(key)), DEFAULT_LIMIT),
            "stop": [*self.codec.stop, *(stop if isinstance(stop, list) else [stop])],
            "stream": True,
            "stream_options": {"include_usage": True},
            # The prompt has its own special tokens, and the parser needs those of the reply.
            "add_special_tokens": False,
            "skip_special_tokens": False,
            "spaces_between_special_tokens": False,
            **{key: body[key] for key in SAMPLING if body.get(key) is not None},
        }
        is_serial = body.get("parallel_tool_calls") is False or field(
            body, "tool_choice", "disable_parallel_tool_use"
        )
        is_strict = any(tool.strict for tool in conversation.tools)
        if conversation.tools and (is_serial or is_strict or tool_choice(body) != "auto"):
            grammar = self.codec.grammar(
                conversation.tools,
                body.get("tool_choice") or "auto",
                dialect="xgrammar",
                parallel_calls=not is_serial,
                prompt=prompt,
            )
            job["response_format"] = json.loads(grammar)
        try:
            call = self.backend.build_request("POST", "completions", json=job)
            response = await self.backend.send(call, stream=True)
            if not response.is_success:
                await response.aread()
                raise BackendError(f"the back end answered {response.status_code}: {response.text}")
        except httpx.HTTPError as error:
            raise BackendError(f"the back end cannot be reached: {error}") from error
        return Generation(response)


async def read_body(request: Request) -> Json:
    try:
        body = await request.json()
    except (ValueError, RecursionError) as error:
        raise formats.UsageError(f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise formats.UsageError("the body must be a JSON object")
    asked = [key for key in UNSUPPORTED if body.get(key) and field(body, key, "type") != "text"]
    if body.get("n") not in (None, 1):
        asked.append("n")
    if asked:
        raise formats.UsageError(f"this server does not support {', '.join(asked)}")
    return body


def field(body: Json, key: str, inner: str) -> Any:
    return body[key].get(inner) if isinstance(body.get(key), dict) else None


def tool_choice(body: Json) -> Any:
    return field(body, "tool_choice", "type") or body.get("tool_choice") or "auto"


def report(writer: wire.Writer) -> None:
    for problem in writer.problems:
        log.warning("%s: %r", problem.kind, problem.message)


def refuse(request: Request, error: Exception) -> Response:
    """One body that the clients of both APIs read."""
    status, kind = (
        (502, "api_error") if isinstance(error, BackendError) else (400, "invalid_request_error")
    )
    return JSONResponse({"type": "error", "error": {"type": kind, "message": str(error)}}, status)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--format", required=True, help="see `formats list`")
    options.add_argument("--backend", required=True, help="its URL, up to and including /v1")
    options.add_argument("--model", required=True, help="the back end's name for the model")
    options.add_argument("--port", type=int, default=8080)
    options.add_argument("--stream-arguments", action="store_true")
    args = options.parse_args()
    key = os.environ.get("BACKEND_API_KEY")
    backend = httpx.AsyncClient(
        base_url=args.backend,
        headers={"Authorization": f"Bearer {key}"} if key else None,
        timeout=httpx.Timeout(600, connect=10),
    )
    try:
        codec = formats.get(args.format)
    except formats.UsageError as error:
        options.error(str(error))
    server = Server(codec, backend, args.model, args.stream_arguments)
    uvicorn.run(server.app, host="127.0.0.1", port=args.port)


if __name__ == "__main__":
    main()
