from tests.cli.running import cli  # noqa: F401
