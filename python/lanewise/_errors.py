"""The failures for which Python has no exception of its own."""


class UnavailableError(RuntimeError):
    """A device, or a library that it needs, is absent. The message says how to get it."""


class InvalidKernelError(ValueError):
    """A kernel breaks a rule of the language or a limit of its target."""


class KernelFaultError(RuntimeError):
    """A kernel's assertion failed, or the check device found a fault in it."""
