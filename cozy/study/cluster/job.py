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

from cozy.base.files import shipped
from cozy.scenario import Scenario
from cozy.study.executor import Status, local_executor
from cozy.study.task import Kind, RunSpec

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

    def tell(index: int, status: Status) -> None:
        replies.put(("progress", as_the_users(status)))

    os.chdir(root / job["working_folder"])
    file = _strategy_file(job, root)
    specs = [RunSpec(_scenario(job, root), job["strategy"], job["label"], "", file, _kind(job), root)]
    tell(0, Status(0.0))
    ((_, outcome),) = local_executor(specs, 1, job["timeout_s"])(specs, tell)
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


def _kind(job: dict[str, Any]) -> Kind:
    kind: Kind = pickle.loads(bytes.fromhex(job["kind"]))
    return kind


def _scenario(job: dict[str, Any], root: Path) -> Scenario:
    settings = job["scenario"]
    for role, name in job["inputs"].items():
        if role == "sensation":
            settings[role] = str(root / name) + settings[role].rpartition(".py")[2]
        else:
            (settings["energy"] if role.endswith("_file") else settings)[role] = root / name
    if city := job["reference_city"]:
        settings["building"] = (shipped("models") / "office" / city / "in.fmu").resolve()
    return _kind(job).scenario.model_validate(settings)


def _strategy_file(job: dict[str, Any], root: Path) -> Path | None:
    if not job["strategy_file"]:
        return None
    file, name = root / job["strategy_file"], str(job["strategy_file_name"])
    if file.name == name:
        return Path(file)
    link = root.with_name(name)  # The user named a link, and the label comes from its name.
    link.symlink_to(file)
    return link


if __name__ == "__main__":
    main()
