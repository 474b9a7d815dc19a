"""Runs on a Dask cluster that shares no disk with the user.

`client` sends each run with its `bundle`s of files. On the cluster, `worker` unpacks them and starts the run in a
process of its own.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from cozy.base.errors import InputError
from cozy.base.extras import require_extra

if TYPE_CHECKING:
    from cozy.study.executor import Executor


def cluster_executor(address: str, jobs: int | None, timeout_s: float, say: Callable[[str], None]) -> "Executor":
    """With `jobs`, no more runs than that are on the cluster at once."""
    require_extra("cluster", "--scheduler")
    if not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}/?", address):
        raise InputError(f"--scheduler is '{address}'. Give the address that the scheduler prints, as tcp://HOST:8786.")
    from cozy.study.cluster.client import on_cluster

    return partial(on_cluster, address=address.rstrip("/"), jobs=jobs, timeout_s=timeout_s, say=say)
