import subprocess
import sys


def test_importing_the_package_imports_no_server():
    code = (
        "import sys, formats, formats.wire, formats.servers.relay\n"
        "formats.get('json').parse('Hi')\n"
        "print(sorted({'vllm', 'sglang', 'torch'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
