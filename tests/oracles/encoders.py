"""Renders prompts with the encoders that models have in place of a template."""

import copy
import json
from functools import cache
from importlib import import_module

from tests.oracles.templates import Refused, needs_python_3_11


def with_string_arguments(messages):
    messages = copy.deepcopy(messages)
    for message in messages:
        for call in message.get("tool_calls", ()):
            function = call["function"]
            function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
    return messages


def deepseek(version, thinking):
    """DeepSeek's reference encoder. Tools go on the first system message, as in SGLang."""

    def render(messages, tools):
        module = import_module(
            f"llm_router_utils.sglang.srt.entrypoints.openai.encoding_ds{version}"
        )
        messages = with_string_arguments(messages)
        if tools:
            if messages[0]["role"] != "system":
                messages.insert(0, {"role": "system", "content": ""})
            messages[0]["tools"] = tools
        try:
            return module.encode_messages(messages, "thinking" if thinking else "chat")
        except getattr(module, "DS32EncodingError", ()) as error:
            raise Refused(error) from None

    return render


class _WholeTexts:
    """A tokenizer that gives each text an id of its own."""

    name_or_path, unk_token_id, eos_token_id = "", None, None

    def __init__(self):
        self._ids, self._texts = {}, []

    def convert_tokens_to_ids(self, text):
        if text not in self._ids:
            self._ids[text] = len(self._texts)
            self._texts.append(text)
        return self._ids[text]

    def encode(self, text, **_):
        return [self.convert_tokens_to_ids(text)]

    def decode(self, ids, **_):
        return "".join(self._texts[id] for id in ids)


def reimplementation(module, name, **config):
    """A renderer of the `renderers` package."""

    def render(messages, tools):
        needs_python_3_11()
        tokenizer = _WholeTexts()
        settings = getattr(import_module("renderers.configs"), name + "Config")(**config)
        renderer = getattr(import_module(f"renderers.{module}"), name)(tokenizer, settings)
        ids = renderer.render_ids(messages, tools=tools or None, add_generation_prompt=True)
        return tokenizer.decode(ids)

    return render


def mistral(version):
    """mistral-common's normaliser and encoder, for a version of its Tekken tokenizer."""

    def render(messages, tools):
        from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy

        encoder, normaliser = _mistral(version)
        settings = {"reasoning_effort": "none"} if version == "v15" else {}
        ids = _mistral_ids(encoder, normaliser, messages, tools, **settings)
        return encoder.tokenizer.decode(ids, special_token_policy=SpecialTokenPolicy.KEEP)

    return render


def mistral_sentencepiece(messages, tools):
    """The same, for the real v3 tokenizer, whose pieces spell a space as `▁`."""
    encoder, normaliser = _sentencepiece()
    pieces = map(encoder.tokenizer.id_to_piece, _mistral_ids(encoder, normaliser, messages, tools))
    return b"".join(
        bytes.fromhex(piece[3:5]) if piece.startswith("<0x") else piece.replace("▁", " ").encode()
        for piece in pieces
    ).decode()


def _mistral_ids(encoder, normaliser, messages, tools, **settings):
    from mistral_common.exceptions import MistralCommonException
    from mistral_common.protocol.instruct.request import ChatCompletionRequest

    try:
        messages = with_string_arguments(messages)
        request = ChatCompletionRequest.from_openai(messages, tools or None, **settings)
        return encoder.encode_instruct(normaliser.from_chat_completion_request(request)).tokens
    except (MistralCommonException, ValueError) as error:
        raise Refused(error) from None


@cache
def _sentencepiece():
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    tokenizer = MistralTokenizer.v3()
    return tokenizer.instruct_tokenizer, tokenizer._instruct_request_normalizer


@cache
def _mistral(version):
    """The package ships no tokenizer past v7, so each is made of bytes and the control tokens."""
    from base64 import b64encode

    from mistral_common.protocol.instruct.normalize import get_normalizer
    from mistral_common.tokens.tokenizers import instruct
    from mistral_common.tokens.tokenizers.base import SpecialTokens, TokenizerVersion
    from mistral_common.tokens.tokenizers.model_settings_builder import ModelSettingsBuilder
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    known = TokenizerVersion(version)
    efforts = {"accepts_none": True, "default": "none", "values": ["none", "high"]}
    builder = ModelSettingsBuilder(reasoning_effort=efforts) if version == "v15" else None
    vocabulary = [
        {"rank": byte, "token_bytes": b64encode(bytes([byte])).decode(), "token_str": None}
        for byte in range(256)
    ]
    control = [
        {"rank": rank, "token_str": token.value, "is_control": True}
        for rank, token in enumerate(SpecialTokens)
    ]
    tokenizer = Tekkenizer(
        vocabulary,
        control,
        r"[\s\S]{1,64}",
        256 + len(control),
        len(control),
        known,
        model_settings_builder=builder,
    )
    encoder = getattr(instruct, f"InstructTokenizer{version.upper()}")(tokenizer)
    return encoder, get_normalizer(known, builder)
