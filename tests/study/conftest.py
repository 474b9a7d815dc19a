import pytest

from cozy.base.plugins import forget_folders
from cozy.cli import main


@pytest.fixture
def cozy_run(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in `tmp_path`. Returns its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The test runner keeps its own handlers.

    def run(*arguments, report=False):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), *["--no-report"] * (not report)])
        return stop.value.code, "".join(capsys.readouterr())

    yield run
    forget_folders()
