"""Ends the CLI's process. Ctrl-C, SIGTERM, SIGHUP and a closed pipe end it quietly, after all cleanup."""

import os
import signal
import threading
from collections.abc import Callable
from typing import NoReturn

_KILLED_BY = 128  # By the shell's convention, the exit code is this plus the signal's number.


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """Runs a command that flushes its own output, and exits with its code.

    A signal is raised in the command as an exception, so that its `finally` blocks stop the proxy and release
    a held session.
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # This respects `nohup`.
            signal.signal(number, _raise_signalled)
    _wake_main_thread_on_signals()
    try:
        code = command()
    except _Signalled as signalled:
        code = _KILLED_BY + signalled.args[0]
    except KeyboardInterrupt:
        code = _KILLED_BY + signal.SIGINT
    except BrokenPipeError:
        code = _KILLED_BY + signal.SIGPIPE
    # sys.exit would wait for other threads, and flush into a pipe that may be closed or full.
    os._exit(code)


def ignore_signals() -> None:
    """Keeps a second Ctrl-C or signal from interrupting the cleanup that the first one started."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


def _wake_main_thread_on_signals() -> None:
    """Interrupts the main thread's system call whenever any thread receives a signal.

    The kernel may hand a signal to any thread, but Python handles it only in the main one. That could
    otherwise go on waiting in a watch for minutes.
    """
    received, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.set_wakeup_fd(notify)
    signal.signal(signal.SIGURG, lambda *_: None)

    def wake(main_thread: int) -> None:
        while number := os.read(received, 1):
            if number[0] != signal.SIGURG:
                signal.pthread_kill(main_thread, signal.SIGURG)

    threading.Thread(target=wake, args=[threading.get_ident()], daemon=True).start()


class _Signalled(BaseException):
    """Stands for SIGTERM or SIGHUP, as KeyboardInterrupt stands for SIGINT."""


def _raise_signalled(number: int, _: object) -> NoReturn:
    raise _Signalled(number)
