"""A Dask task. It only looks after the run's process, so a worker's threads cannot harm each other or the worker."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from distributed import get_worker, secede

from cozy.base.child import Child
from cozy.study.cluster.bundle import unpack
from cozy.study.executor import Status


def work(job: dict[str, Any], bundles: Sequence[bytes]) -> tuple[Any, ...]:
    """The last message of the run's process."""
    worker: Any = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with closing(Child()) as child:
        root = child.folder.resolve() / "disk"
        (root / job["working_folder"]).mkdir(parents=True)
        for bundle in bundles:
            unpack(bundle, root)

        import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        command = [sys.executable, "-P", "-m", "cozy.study.cluster.job", str(child.folder)]
        child.start(command, os.environ | {"PYTHONPATH": import_path})
        may_step_aside = job["may_step_aside"]
        reply = child.exchange(job | {"root": str(root)})
        while reply[0] in ("progress", "busy") and task.state != "cancelled":
            if reply[0] == "progress":
                worker.log_event(job["topic"], [job["key"], *reply[1]])
                if Status(*reply[1]).stalled_role and may_step_aside:
                    secede()  # The worker starts another run in this one's place.
                    may_step_aside = False
            reply = child.exchange(None)
        return (*reply, child.last_output(3)) if reply[0] == "died" else reply
