"""Exceptions in words, and clear ones for what a sandbox cannot do."""

import sys
import traceback

from sluicebox import Misconfigured, Rejection

NO_NETWORK = "reach the network. Put the data in the messages, or in a setting"
REFUSED = {
    "socket.__new__": NO_NETWORK,
    "socket.getaddrinfo": NO_NETWORK,
    "socket.gethostbyname": NO_NETWORK,
    "urllib.Request": NO_NETWORK,
    "open": "open files, other than to read those inside its packages",
    "subprocess.Popen": "start a program",
    "os.system": "start a program",
    "_thread.start_joinable_thread": "start a thread",
    "_thread.start_new_thread": "start a thread",
}
"""By audit event. The sandbox is what stops these; this only explains."""


def refuse(event: str, _: tuple[object, ...]) -> None:
    if event in REFUSED:
        raise PermissionError(
            f"a transform runs in a sandbox and cannot {REFUSED[event]}"
        )


def describe(error: BaseException, *, traced: bool = True) -> str:
    if isinstance(error, Rejection | Misconfigured):
        text = str(error)
    else:
        text = "".join(traceback.format_exception_only(error)).strip()
        if isinstance(error, SyntaxError):
            text = f"{type(error).__name__}: {error.msg}\n{text.rpartition(chr(10))[0]}"
        if isinstance(error, ModuleNotFoundError):
            text += _advice(error.name or "")
        if traced:
            text += _stack(error)
    return text.encode(errors="backslashreplace").decode()


def _advice(module: str) -> str:
    if module in sys.stdlib_module_names:
        return ". This part of the standard library cannot work in a sandbox"
    return ". Put it beside the script, or list its package in requirements.txt there"


def _stack(error: BaseException) -> str:
    """The frames in attached files, whose names alone are relative. The latest is first."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("/", "<"))
    ]
    lines = traceback.StackSummary.from_list(frames[::-1]).format()
    return "".join(["\n", *lines]).rstrip()
