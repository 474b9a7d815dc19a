"""One run on a cluster's machine, among copies of the user's files. Each message from `worker` gets one reply."""

import json
import os
import pickle
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NoReturn

from cozy.files import shipped
from cozy.footprint import mirror
from cozy.footprint.watch import absolute, only_writes
from cozy.scenario import Scenario
from cozy.study.kinds import find_kind
from cozy.study.task import RunSpec, execute

Replies = SimpleQueue[tuple[Any, ...]]


def main() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # What a strategy reads or prints must stay out of the messages.
    os.dup2(2, 1)
    try:
        job, replies = pickle.load(inbox), Replies()
    except (EOFError, pickle.UnpicklingError):
        _end(Path(sys.argv[1]))
    root = Path(job["root"])
    answering = threading.Thread(target=_answer, args=(inbox, outbox, replies, root.parent), daemon=True)
    answering.start()

    def as_the_users(data: Any) -> Any:
        return json.loads(json.dumps(data).replace(json.dumps(str(root))[1:-1], ""))

    mirror.enter(root)
    os.chdir(root / job["working_folder"])
    sys.path += [str(root / entry) for entry in job["import_path"]]
    if job["absent"]:
        _stop_at({root / name: name for name in job["absent"]}, replies)
    spec = RunSpec(_scenario(job, root), _strategy(job, root), job["label"], kind=job["kind"])
    outcome = execute(spec, lambda share, notes: replies.put(("progress", share, as_the_users(notes))))
    replies.put(("outcome", as_the_users(outcome.entry), dict(outcome.files), outcome.reuse))
    answering.join()


def _answer(inbox: IO[bytes], outbox: IO[bytes], replies: Replies, folder: Path) -> None:
    """Reply twice a second at least, so that the worker can notice a cancelled run, and this process a dead worker."""
    with suppress(EOFError, OSError):
        while True:
            try:
                reply = replies.get(timeout=0.5)
            except Empty:
                reply = ("busy",)
            pickle.dump(reply, outbox)
            outbox.flush()
            pickle.load(inbox)
    _end(folder)


def _end(folder: Path) -> NoReturn:
    """The worker is dead, and cannot tidy up."""
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)  # The engine sees this process go, and tidies up.


def _stop_at(absent: dict[Path, str], replies: Replies) -> None:
    """These files are empty stand-ins. A run that reads one starts again with the real file."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path = absolute(os.fsdecode(arguments[0]))
            if arguments[2] & os.O_TRUNC:
                absent.pop(path, None)
            elif path in absent and not only_writes(arguments[2]):
                replies.put(("wants", absent[path]))
                threading.Event().wait()

    sys.addaudithook(hook)


def _scenario(job: dict[str, Any], root: Path) -> Scenario:
    settings = job["scenario"]
    for role, name in job["inputs"].items():
        if role == "sensation":
            settings[role] = str(root / name) + settings[role].rpartition(".py")[2]
        else:
            (settings["energy"] if role.endswith("_file") else settings)[role] = root / name
    if city := job["reference_city"]:
        settings["building"] = (shipped("models") / "office" / city / "in.fmu").resolve()
    return find_kind(job["kind"]).scenario.model_validate(settings)


def _strategy(job: dict[str, Any], root: Path) -> str:
    reference, strategy = job["stem"], job["strategy"]
    if strategy["file"]:
        file = root / strategy["file"]
        if file.stem != job["stem"]:  # The user named a link, and the label comes from its name.
            (link := root.with_name(f"{job['stem']}.py")).symlink_to(file)
            file = link
        reference = ":".join(filter(None, (str(file), strategy["name"])))
    return "@".join([reference, *strategy["pairs"]])


if __name__ == "__main__":
    main()
