"""The child process that loads one FMU's binary through FMPy. `host.py` starts it.

It is run as a script, in the folder where the FMU is unpacked, and knows only raw values. Messages are pickles on
standard input and output:

    in   job                      out  ("values", [[outputs at the start]], 0.0)
    in   inputs for some rounds   out  ("values", for each round the outputs after each step, seconds in the FMU)
    in   None, to end

("failed", why) may come instead of any answer.
"""

import os
import pickle
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from ctypes import byref
from pathlib import Path
from time import perf_counter
from typing import Any

Address = tuple[str, int]  # A variable's type and value reference.


class Ports:
    """A list of variables, read or written with one call for each type."""

    def __init__(self, fmu: Any, addresses: Sequence[Address], is_fmi3: bool) -> None:
        self.fmu, self.count = fmu, len(addresses)
        self.groups: dict[str, tuple[list[int], list[int]]] = {}
        for place, (kind, reference) in enumerate(addresses):
            if kind == "Enumeration":
                kind = "Int64" if is_fmi3 else "Integer"
            places, references = self.groups.setdefault(kind, ([], []))
            places.append(place)
            references.append(reference)

    def read(self) -> list[float]:
        values = [0.0] * self.count
        for kind, (places, references) in self.groups.items():
            for place, value in zip(places, getattr(self.fmu, f"get{kind}")(references)):
                values[place] = float(value)
        return values

    def write(self, values: Sequence[float]) -> None:
        for kind, (places, references) in self.groups.items():
            cast: Any = float if kind.startswith(("Real", "Float")) else bool if kind == "Boolean" else round
            getattr(self.fmu, f"set{kind}")(references, [cast(values[place]) for place in places])


def instantiate_python_fmu(folder: Path, model: Any) -> Any:
    """Tell an FMI 2 FMU made with PythonFMU where its resources are by a relative path, in place of a URI.

    Its binary does not decode the %20 and the like that a URI has for a space or a letter outside ASCII. It then
    finds no resources, and crashes.
    """
    from fmpy.fmi2 import FMU2Slave, defaultCallbacks, fmi2CoSimulation

    name, resources = model.coSimulation.modelIdentifier, os.path.relpath(folder / "resources")
    fmu = FMU2Slave(guid=model.guid, unzipDirectory=str(folder), modelIdentifier=name)
    fmu.component = fmu.fmi2Instantiate(
        name.encode(), fmi2CoSimulation, model.guid.encode(), resources.encode(), byref(defaultCallbacks), False, True
    )
    if fmu.component is None:
        raise RuntimeError("It could not be instantiated.")
    return fmu


class Instance:
    """An FMU, initialised and paused between steps."""

    def __init__(self, folder: Path, job: dict[str, Any]) -> None:
        import fmpy

        model = fmpy.read_model_description(str(folder), validate=False)
        # PythonFMU says why it failed only with logging on. Other tools then log every call.
        is_python_fmu = "PythonFMU" in (model.generationTool or "")
        if is_python_fmu and model.fmiVersion == "2.0":
            fmu = instantiate_python_fmu(folder, model)
        else:
            fmu = fmpy.instantiate_fmu(str(folder), model, "CoSimulation", debug_logging=is_python_fmu)
        self.fmu = fmu
        version, self.job = model.fmiVersion[0], job
        self.inputs, self.outputs, first = (
            Ports(fmu, job[key], version == "3") for key in ("inputs", "outputs", "set_first")
        )
        self.steps, self.fmu_s = 0, 0.0

        first.write(job["first_values"])
        if version == "1":
            fmu.initialize(tStart=job["start_s"], stopTime=job["stop_s"])
            return
        if version == "2":
            fmu.setupExperiment(startTime=job["start_s"], stopTime=job["stop_s"])
            fmu.enterInitializationMode()
        else:
            fmu.enterInitializationMode(startTime=job["start_s"], stopTime=job["stop_s"])
        fmu.exitInitializationMode()

    def round(self, values: Sequence[float]) -> list[list[float]]:
        self.inputs.write(values)
        samples, step_s = [], self.job["step_s"]
        for _ in range(self.job["steps_per_round"]):
            now_s, began = self.job["start_s"] + self.steps * step_s, perf_counter()
            flags = self.fmu.doStep(currentCommunicationPoint=now_s, communicationStepSize=step_s)
            self.fmu_s += perf_counter() - began
            self.steps += 1
            if isinstance(flags, tuple) and flags[1] and flags[3] < self.job["stop_s"]:
                raise RuntimeError("It asked to end the simulation.")  # FMI 3 says so by a flag, not by a status.
            samples.append(self.outputs.read())
        return samples


def main() -> None:
    folder, inbox, outbox = Path.cwd(), os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Whatever the FMU reads or prints must stay out of the messages.
    os.dup2(2, 1)

    def ask(*answer: Any) -> Any:
        try:
            if answer:
                pickle.dump(answer, outbox)
                outbox.flush()
            return pickle.load(inbox)
        except (EOFError, OSError):  # The parent was killed before it could tidy up.
            os.chdir(folder.parent)
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(1)

    job = ask()
    sys.path[:] = job["python_path"]
    try:
        instance = Instance(folder / "fmu", job)
        answer = [[instance.outputs.read()]]
        while (rounds := ask("values", answer, instance.fmu_s)) is not None:
            answer = [instance.round(values) for values in rounds]
    except Exception as error:
        ask("failed", str(error))
    else:
        with suppress(Exception):
            instance.fmu.terminate()
            instance.fmu.freeInstance()
    os._exit(0)


if __name__ == "__main__":
    main()
