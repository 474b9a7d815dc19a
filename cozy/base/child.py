"""Child processes. An engine, a run of a study and a strategy in the console each get one, so a crash stays there.

No child acts on Ctrl-C: its parent does, and closes it. Closing kills the child and removes its folder. A parent that
is killed outright cannot do that, so each child also watches its pipe, and tidies up by itself when the pipe closes.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from multiprocessing import Pipe, connection, reduction
from pathlib import Path
from select import select
from typing import IO, Any, NoReturn

from cozy.base.clock import Clock

Message = tuple[Any, ...]
"""From a child. Its first item says what it is."""

Meanwhile = Callable[[], None] | None
"""Work for the parent to do while an engine starts."""

FORK = "fork"
"""What a `PythonChild` receives when it is to call `Parent.fork`."""

_LOG = "worker.log"
_FORK_S = 30
_PYTHON_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "_, pipe, folder, *sys.path[:] = sys.argv; del sys.argv[1:]; "
    "from cozy.base.child import Parent; Parent(int(pipe), folder).serve()"
)


class Child:
    """A program that exchanges pickles on its standard input and output. It needs to import nothing from cozy.

    `close` is safe at any time, and twice. It is called at the latest when the object is collected or Python exits.

    Parameters
    ----------
    patience_s
        How long `close` lets the child end by itself before killing it. A program is first sent None.
    """

    def __init__(self, patience_s: float = 0) -> None:
        self.pipe: Any = None
        self._process: subprocess.Popen[bytes] | None = None
        self._patience_s, self._cleanup = patience_s, ExitStack()
        self.close = weakref.finalize(self, _clean_up, self._cleanup, os.getpid())

    @cached_property
    def folder(self) -> Path:
        """A temporary folder for the child's files, made on first use."""
        folder = Path(tempfile.mkdtemp(prefix="cozy-"))
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def start(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        """Run a program in `folder`, with its standard error in a log."""
        with (self.folder / _LOG).open("wb") as log:
            process = self._launch(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=log)
        assert process.stdin and process.stdout
        self.pipe = _PicklePipe(process.stdin, process.stdout)
        if self._patience_s:
            self._cleanup.callback(_quietly, process.communicate, pickle.dumps(None), self._patience_s)

    def fork(self) -> "Child | None":
        """A copy of an EnergyPlus worker, if it can safely make one. The copy ends when its pipes are closed."""
        if sys.platform != "linux":
            return None
        copy = Child()
        # Opening both ends of each pipe first means that nobody blocks, whatever becomes of the other side.
        for name in ("in", "out"):
            os.mkfifo(copy.folder / name)
        with (copy.folder / "in").open("r+b", buffering=0), (copy.folder / "out").open("r+b", buffering=0):
            questions, answers = (copy.folder / "in").open("wb"), (copy.folder / "out").open("rb")
            copy.pipe = _PicklePipe(questions, answers)
            copy._cleanup.callback(_close_files, questions, answers)
            if self.exchange(str(copy.folder)) == ("forked", True) and select([answers], [], [], _FORK_S)[0]:
                copy.receive()
                return copy
        copy.close()
        return None

    def exchange(self, message: object) -> Message:
        self.send(message)
        return self.receive()

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` reports the child's death.
            self.pipe.send(message)

    def receive(self) -> Message:
        """Wait for the child's next message. If it has ended, the message is ("died", how)."""
        try:
            return tuple(self.pipe.recv())
        except (EOFError, OSError, pickle.UnpicklingError):
            if self._process:
                _quietly(self._process.wait, 5)
            return "died", self.exit_reason or "Its process ended."

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and for a fork. A negative code is the signal that ended it."""
        return self._process.poll() if self._process else None

    @property
    def exit_reason(self) -> str | None:
        """How the process has ended, if it has. This never waits."""
        code = self.exit_code
        if code is None:
            return None
        return f"It was ended by signal {-code}." if code < 0 else f"It ended its process with code {code}."

    def last_output(self, lines: int) -> list[str]:
        """The end of the log."""
        text = (self.folder / _LOG).read_bytes()[-4000:].decode("utf-8", "replace")
        return [line.strip()[:400] for line in text.splitlines() if line.strip()][-lines:]

    def _launch(self, command: Sequence[str], own_group: bool = True, **options: Any) -> subprocess.Popen[bytes]:
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=own_group, **options)
        self._cleanup.callback(_kill, self._process, own_group)
        return self._process


class PythonChild(Child):
    """One of cozy's functions in a new interpreter, where it can run users' code.

    Messages have a pipe of their own, so that code may print. Standard input only tells the child of its parent's end.
    """

    def call(self, function: Callable[["Parent"], None], own_group: bool = True, cwd: Path | None = None) -> None:
        """Start `function(parent)`. It must be one that can be pickled.

        Parameters
        ----------
        own_group
            If true, closing also kills the child's forks and any programs that it started. If false, it stays in the
            parent's process group, so that Ctrl-Z suspends it too.
        cwd
            A place within `folder` to work in, with its output in the log. By default the child has no folder, and
            shares the parent's working folder and output.
        """
        self.pipe, theirs = Pipe()
        import_path = [str(Path(entry).absolute()) for entry in sys.path]
        folder = str(self.folder) if cwd else ""
        command = [sys.executable, "-P", "-c", _PYTHON_PROGRAM, str(theirs.fileno()), folder, *import_path]
        with theirs, ExitStack() as stack:
            log = stack.enter_context((self.folder / _LOG).open("wb")) if cwd else None
            process = self._launch(command, own_group, cwd=cwd, stdout=log, stderr=log, **_passing(theirs.fileno()))
        self._cleanup.callback(_quietly, process.wait, self._patience_s)
        self.send(function)

    def fork(self) -> "PythonChild":
        """A copy of a child that is waiting for a message. If that one has ended, so has the copy. POSIX only."""
        assert self._process
        copy = PythonChild()
        copy.pipe, theirs = Pipe()
        with suppress(OSError, EOFError):
            with theirs:
                self.pipe.send(FORK)
                reduction.send_handle(self.pipe, theirs.fileno(), self._process.pid)
            copy._cleanup.callback(_quietly, os.kill, copy.pipe.recv(), signal.SIGKILL)
        return copy

    def poll(self, timeout_s: float = 0) -> Message | None:
        """Like `receive`, but None if no message comes in time."""
        reason = self.exit_reason  # A program that it started may keep its pipe open.
        with suppress(OSError):
            if not self.pipe.poll(timeout_s):
                return ("died", reason) if reason else None
        return self.receive()

    def terminate(self) -> None:
        """Send SIGTERM, which the child may handle to end in good order."""
        if self._process:
            self._process.terminate()


class Parent:
    """The other side of a `PythonChild`, in its process. If the parent is gone, that process tidies up and ends."""

    def __init__(self, handle: int, folder: str) -> None:
        self._pipe: Any
        if sys.platform == "win32":
            self._pipe = connection.PipeConnection(handle)
        else:
            self._pipe = connection.Connection(handle)
            os.set_inheritable(handle, False)
        self._folder, self._sending = folder, threading.Lock()

    def serve(self) -> None:
        """The child's main program."""
        threading.Thread(target=self._watch, args=(os.dup(0),), daemon=True).start()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.receive()(self)

    def send(self, *message: Any) -> None:
        """Any thread may call it."""
        try:
            with self._sending:
                self._pipe.send(message)
        except OSError:
            self._end()

    def receive(self) -> Any:
        try:
            return self._pipe.recv()
        except (EOFError, OSError):
            self._end()

    def fork(self) -> bool:
        """Answer `FORK`. Both processes return, each with its own pipe. The result is true in the copy."""
        theirs = connection.Connection(reduction.recv_handle(self._pipe))
        pid = os.fork()
        if pid:
            theirs.close()
            threading.Thread(target=os.waitpid, args=(pid, 0), daemon=True).start()
            return False
        self._pipe.close()
        self._pipe, self._folder = theirs, ""
        _quietly(theirs.send, os.getpid())
        return True

    def _watch(self, standard_input: int) -> None:
        os.read(standard_input, 1)
        self._end()

    def _end(self) -> NoReturn:
        """Any engine of this process sees it go, and tidies up in turn."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        if sys.platform != "win32" and os.getpgrp() == os.getpid():
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)


def moment(clock: Clock, rounds_done: int | None) -> str:
    """When an engine stopped, for an error message."""
    return "before the first step" if rounds_done is None else f"after {clock.time(rounds_done):%Y-%m-%d %H:%M}"


class _PicklePipe:
    """Two files with the `send` and `recv` of a multiprocessing pipe."""

    def __init__(self, questions: IO[bytes], answers: IO[bytes]) -> None:
        self._questions, self.recv = questions, partial(pickle.load, answers)

    def send(self, message: object) -> None:
        pickle.dump(message, self._questions)
        self._questions.flush()


def _passing(handle: int) -> dict[str, Any]:
    """The options with which a new process inherits a pipe."""
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        return {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})}
    return {"pass_fds": [handle]}


def _clean_up(cleanup: ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # A fork of the parent must leave the child alone.
        cleanup.close()


def _kill(process: subprocess.Popen[bytes], with_group: bool) -> None:
    if with_group and sys.platform != "win32":
        _quietly(os.killpg, process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    _close_files(process.stdin, process.stdout)


def _close_files(*files: IO[bytes] | None) -> None:
    for file in filter(None, files):
        _quietly(file.close)


def _quietly(action: Callable[..., object], *arguments: object) -> None:
    """For steps that may find the child gone already, or time out."""
    with suppress(OSError, subprocess.TimeoutExpired):
        action(*arguments)
