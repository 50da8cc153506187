"""Ctrl-C. Compiled code may wrap KeyboardInterrupt in another error, and callbacks swallow it."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STATUS = 130
_SECONDS_TO_TIDY = 1.0


@contextmanager
def ended_by_ctrl_c() -> Iterator[None]:
    """After Ctrl-C the program ends soon, quietly and with status 130, whatever became of the exception."""
    deadline = threading.Timer(_SECONDS_TO_TIDY, os._exit, [_STATUS])
    deadline.daemon = True

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.unraisablehook = lambda swallowed: None
        deadline.start()
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    if before != signal.SIG_IGN:  # a shell's background job is meant to outlive Ctrl-C
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        if deadline.is_alive():
            sys.exit(_STATUS)
        signal.signal(signal.SIGINT, before)
