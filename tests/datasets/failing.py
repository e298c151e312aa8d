import os
import signal

from msgspec import Struct

import formats


class Failing(Struct):
    """A job that fails on its last record, in a worker."""

    how: str

    def __call__(self, conversation, report):
        print("noise")
        if conversation.metadata["id"] < 499:
            return []
        if self.how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise formats.UsageError("no such option")
