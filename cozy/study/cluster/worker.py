"""A Dask task. It only looks after the run's process, so a worker's threads cannot harm each other or the worker."""

import json
import os
import sys
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from distributed import get_worker

from cozy.building.child import Child


def work(job: dict[str, Any], listed: bytes, contents: Sequence[bytes]) -> tuple[Any, ...]:
    """The runner's last message."""
    worker: Any = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with closing(Child()) as child:
        root = child.folder.resolve() / "disk"
        absent = sorted(set(json.loads(zlib.decompress(listed))) - set(job["files"]))
        (root / job["working_folder"]).mkdir(parents=True)
        for name, data in (*((name, b"") for name in absent), *zip(job["files"], map(zlib.decompress, contents))):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)

        import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        command = [sys.executable, "-P", "-m", "cozy.study.cluster.runner", str(child.folder)]
        child.start(command, os.environ | {"PYTHONPATH": import_path})
        reply = child.exchange(job | {"root": str(root), "absent": absent})
        while reply[0] in ("progress", "busy") and task.state != "cancelled":
            if reply[0] == "progress":
                worker.log_event(job["topic"], [job["index"], *reply[1:]])
            reply = child.exchange(None)
        return (*reply, child.last_output(3)) if reply[0] == "died" else reply
