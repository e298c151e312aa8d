"""Every error that the package raises. Model output never raises: it yields a `Problem`."""


class FormatsError(Exception):
    """The base of all errors."""


class UsageError(FormatsError, ValueError):
    """A wrong argument: an unknown name or option, or a call at the wrong time."""


class LoadError(FormatsError, ValueError):
    """A record, file or transcript that cannot be read as a conversation."""


class LossError(FormatsError, ValueError):
    """The target cannot hold some of the content, or would read it back as something else."""


class ToolError(FormatsError, ValueError):
    """A tool definition that cannot be used."""


class RepairError(FormatsError, ValueError):
    """Arguments that cannot be mended without guessing."""
