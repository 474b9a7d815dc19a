"""Sending runs to a Dask scheduler, and hearing back."""

import json
import logging
import uuid
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from cozy.errors import CozyError, InputError, listing
from cozy.footprint.mirror import inside
from cozy.scoring.store import Outcome
from cozy.study.cluster.luggage import Luggage, Packer
from cozy.study.executor import Outcomes, Progress
from cozy.study.kinds import find_kind
from cozy.study.task import RunSpec, failure

_CONNECT_S = 5
_QUIET_S = 5
_MOST_AT_ONCE = 2000


def on_cluster(
    specs: Sequence[RunSpec], progress: Progress, address: str, jobs: int | None, say: Callable[[str], None]
) -> Outcomes:
    """An `Executor`. Dask gives a lost worker's runs to another."""
    with _connected(address) as client:
        find_kind(specs[0].kind).check(specs[0].scenario)  # Bad input must not wait in a queue to be told.
        post, waiting = _Post(client, address), deque(range(len(specs)))
        post.check_cluster(say)
        while waiting or post.sent:
            while waiting and len(post.sent) < (jobs or _MOST_AT_ONCE):
                try:
                    post.send(index := waiting.popleft(), specs[index])
                except (CozyError, OSError) as error:
                    yield index, failure(specs[index], error)
            try:
                news = post.news.get(timeout=_QUIET_S) if post.sent else None
            except Empty:
                post.check_cluster(say)
                continue
            if isinstance(news, list | tuple):
                if news[0] in post.running:
                    progress(news[0], news[1], tuple(news[2]))
            elif news:
                index, outcome = post.receive(news, specs, say)
                if outcome:
                    yield index, outcome
                else:
                    waiting.appendleft(index)


class _Post:
    """Each file is a task of its own: it is sent once, and the scheduler can replace a lost worker's copy."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._packer = client, address, Packer()
        self._topic = f"cozy-{uuid.uuid4().hex}"
        self._parcels: dict[object, Any] = {}
        self.sent: dict[Any, tuple[int, Luggage]] = {}
        self.running: set[int] = set()
        self.news: SimpleQueue[Any] = SimpleQueue()  # Futures that are done, and reports of progress.
        client.subscribe_topic(self._topic, lambda event: self.news.put(event[1]))

    def send(self, index: int, spec: RunSpec) -> None:
        luggage = self._packer.pack(spec)
        listed = self._parcel(luggage.listed, lambda: json.dumps(list(map(inside, luggage.listed))).encode())
        contents = [self._parcel(path, path.read_bytes) for path in luggage.files]
        job = luggage.job | {"files": list(map(inside, luggage.files)), "topic": self._topic, "index": index}
        letter = json.dumps([self._packer.present.versions, job]).encode()
        future = self._client.submit(_task(), letter, listed, *contents, key=f"cozy-run-{uuid.uuid4().hex}")
        self.sent[future] = index, luggage
        self.running.add(index)
        future.add_done_callback(self.news.put)

    def receive(self, future: Any, specs: Sequence[RunSpec], say: Callable[[str], None]) -> tuple[int, Outcome | None]:
        """No outcome means that the run is to be sent again."""
        index, luggage = self.sent.pop(future)
        spec = specs[index]
        self.running.discard(index)
        try:
            worker, kind, *content = future.result()
        except distributed.KilledWorker:
            cause = "Each worker that took this run was lost. Give the workers more memory or time."
            return index, failure(spec, CozyError(cause))
        except Exception as error:
            self.check_cluster(say)
            return index, failure(spec, error)
        finally:
            future.release()
        match kind:
            case "outcome":
                return index, self._checked(Outcome(*content), spec, worker, say)
            case "unfit":
                raise self._refusal(worker, *content)
            case "wants" if self._packer.add(spec, luggage, *content):
                return index, None
            case "died":
                cause = "\n  ".join(
                    [f"The run's process on {worker} crashed, or ran out of memory. {content[0]}", *content[1]]
                )
                return index, failure(spec, CozyError(cause))
        return index, failure(spec, CozyError(f"The worker {worker} gave up the run."))

    def check_cluster(self, say: Callable[[str], None]) -> None:
        with suppress(OSError):
            if self._client.status == "running":
                if not self._client.nthreads():
                    say(f"The cluster at {self._address} has no workers. Waiting for one; Ctrl-C stops.")
                return
        raise CozyError(f"The scheduler at {self._address} is gone. Repeat the command with the same --out to go on.")

    def _parcel(self, key: Path | tuple[Path, ...], read: Callable[[], bytes]) -> Any:
        if key not in self._parcels:
            packed = zlib.compress(read(), 1)
            self._parcels[key] = self._client.submit(bytes, packed, key=f"cozy-file-{uuid.uuid4().hex}")
        return self._parcels[key]

    def _checked(self, outcome: Outcome, spec: RunSpec, worker: str, say: Callable[[str], None]) -> Outcome:
        """With the user's own paths."""
        if not (manifest := outcome.entry["manifest"]):
            return outcome
        present = self._packer.present
        if any(manifest["versions"].get(name) != version for name, version in present.versions.items()):
            raise self._refusal(worker, manifest["versions"])
        manifest = manifest | {"settings": present.settled(spec.scenario).model_dump(mode="json")}
        if outcome.reuse:
            is_same = outcome.reuse["recipe"] == present.recipe(spec)
            record = {"manifest": manifest, "reuse": outcome.reuse}
            if unlike := present.differences(spec, record) if is_same else ["an input or a model"]:
                say(f"{spec.label} ran with other files than those here, and will not be reused: {listing(unlike, 5)}.")
        return replace(outcome, entry=outcome.entry | {"manifest": manifest})

    def _refusal(self, worker: str, theirs: Mapping[str, Any] | str) -> InputError:
        ours = self._packer.present.versions
        if isinstance(theirs, str):
            cause = f"cannot import this version of cozy ({theirs})"
        else:
            unlike = (name for name in (*ours, "engine_build") if theirs.get(name) != ours.get(name))
            cause = "differs: " + "; ".join(
                f"{name} is {theirs.get(name) or 'absent'} there and {ours.get(name) or 'absent'} here"
                for name in dict.fromkeys(unlike)
            )
        return InputError(
            f"The worker {worker} {cause}.\nInstall this same cozy on every worker, with its 'cluster' extra "
            "and the libraries' versions that are here (`pip freeze` lists them). Set ENERGYPLUS_DIR on all machines "
            "or on none, and restart the workers."
        )


def _task() -> Callable[..., tuple[Any, ...]]:
    """A local function travels by value, so the scheduler needs no cozy, and a worker without it can say so."""

    def task(letter: bytes, listed: bytes, *contents: bytes) -> tuple[Any, ...]:
        from json import loads

        from distributed import get_worker

        (wanted, job), address = loads(letter), get_worker().address
        try:
            from cozy.scoring.manifest import versions
            from cozy.study.cluster.worker import work
        except ImportError as error:
            return address, "unfit", str(error)
        return (address, *work(job, listed, contents)) if versions() == wanted else (address, "unfit", versions())

    return task


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Leaving cancels this client's runs. So does its death."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # What matters is told in cozy's words.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="distributed")
        try:
            client: Any = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Check it, or run `dask scheduler`."
            ) from None
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close(timeout=_CONNECT_S)
