import json

import pytest

from formats import FormatsError
from formats.datasets.toolfile import read_tools
from tests.datasets.samples import EXAMPLES, WEATHER, jsonl

CHAT = json.loads((EXAMPLES / "tools.json").read_text())
LEGACY = [tool["function"] for tool in CHAT]
ANTHROPIC = [{"name": tool["name"], "input_schema": tool["parameters"]} for tool in LEGACY]
MCP = [{"name": tool["name"], "inputSchema": tool["parameters"]} for tool in LEGACY]

FILES = {
    "array": json.dumps(CHAT, indent=2).encode(),
    "lines": jsonl(ANTHROPIC),
    "legacy request": jsonl([{"functions": LEGACY}]),
    "MCP result": jsonl([{"tools": MCP}]),
    "MCP response": jsonl([{"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}}]),
    "tools as a string": jsonl([{"tools": json.dumps(CHAT)}]),
    "conversations": WEATHER.read_bytes(),
}


@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_tools_are_found_in_any_form(tmp_path, data):
    (path := tmp_path / "tools.json").write_bytes(data)
    found = [(tool.name, tool.parameters) for tool in read_tools(str(path))]
    assert found == [(tool["name"], tool["parameters"]) for tool in LEGACY]


@pytest.mark.parametrize("data", [b'[{"name": ', b'{"colour": 1}', b'{"tools": "["}', b"", b"hi"])
def test_a_bad_file_is_named(tmp_path, data):
    (path := tmp_path / "tools.json").write_bytes(data)
    with pytest.raises(FormatsError, match=r"tools\.json"):
        read_tools(str(path))
