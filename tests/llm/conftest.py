import os

import pytest

from tests.llm.stub import MODEL, Stub, closed_port


@pytest.fixture(autouse=True)
def env(monkeypatch, tmp_path):
    """Keeps the developer's own set-up out, and sets LLM_ variables; None unsets one."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if "LLM_" in name]:
        monkeypatch.delenv(name)

    def put(**values):
        for name, value in values.items():
            if value is None:
                monkeypatch.delenv(f"LLM_{name}", raising=False)
            else:
                monkeypatch.setenv(f"LLM_{name}", str(value))

    put(CACHE_DIR=tmp_path / "replies")
    return put


@pytest.fixture
def stub(env, monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
    server = Stub()
    env(BASE_URL=server.url, MODEL=MODEL)
    yield server
    server.stop()


@pytest.fixture
def dead_url():
    with closed_port() as url:
        yield url
