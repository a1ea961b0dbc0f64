"""Ctrl-C at the two times when an exception would end in a traceback."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def _exit(*_: object) -> None:
    os.write(2, b"interrupted\n")
    os._exit(130)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()  # the only one that gets signals


def exit_at_once() -> None:
    """For while a command imports its modules, when there is nothing to clean up."""
    if _in_main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit)


def raise_from_now() -> None:
    """Undo `exit_at_once`."""
    if signal.getsignal(signal.SIGINT) is _exit:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def postponed() -> Iterator[None]:
    """Ctrl-C takes effect after the block, and never reaches a process started inside it."""
    if not _in_main_thread():
        yield
        return
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    mask = getattr(signal, "pthread_sigmask", None)  # children inherit it; Windows has none
    before = mask(signal.SIG_BLOCK, [signal.SIGINT]) if mask else None
    try:
        yield
    finally:
        if mask:
            mask(signal.SIG_SETMASK, before)
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)
