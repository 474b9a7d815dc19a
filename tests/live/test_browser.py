"""The dashboard in real headless Chromium."""

import json
import shutil
import socket
from contextlib import suppress
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import box, write, write_stays

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")]

HOSTILE = "<script>alert(1)</script>"
TOKEN = "open/sesame="


class Wire:
    """A relay to the server that can be cut, as a network can."""

    def __init__(self, port):
        self._listener, self._port, self._ends, self.is_cut = socket.create_server(("127.0.0.1", 0)), port, [], False
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._ends.append(self._listener)
        self.cut()
        for end in self._ends:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                self._ends += (pair := [near, socket.create_connection(("127.0.0.1", self._port))])
                for ends in (pair, pair[::-1]):
                    Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


def test_time_advances_five_degrees_is_clamped_and_a_dropped_connection_heals(page, server, request):
    console, rounds = server("-s", "const", "--days", 5, "--speed", 2400), []
    request.addfinalizer((wire := Wire(console.port)).close)
    page.on(
        "websocket", lambda stream: stream.on("framereceived", lambda text: rounds.extend(json.loads(text)["samples"]))
    )
    page.goto(wire.url)
    expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#clock")).not_to_have_text(page.locator("#clock").inner_text())

    page.get_by_label("Cool above").fill("5")
    page.keyboard.press("Enter")
    expect(page.locator("#reply")).to_contain_text("cooling_limit cooling setpoint 5 becomes 19 °C")
    expect(page.locator("#in-force")).to_contain_text("–19.0 °C")
    expect(page.locator("#commands")).to_contain_text("dashboard")

    wire.cut()
    expect(page.locator("#lost")).to_contain_text("Connection lost")
    expect(page.locator("#apply")).to_be_disabled()
    lost_at = page.locator("#clock").get_attribute("datetime")
    while console.get("status")["cursor"] < rounds[-1]["seq"] + 3:
        page.wait_for_timeout(100)
    assert page.locator("#clock").get_attribute("datetime") == lost_at
    wire.is_cut = False
    expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#lost")).to_be_hidden()
    assert page.locator("#clock").get_attribute("datetime") > lost_at
    assert [each["seq"] for each in rounds] == list(range(rounds[0]["seq"], rounds[-1]["seq"] + 1))


def test_a_phone_with_a_token_a_keyboard_and_hostile_names(tmp_path, page, server):
    files = [
        "-b",
        write(tmp_path / "odd.idf", box((HOSTILE, "West"))),
        "-o",
        write_stays(tmp_path / "odd.csv", [HOSTILE]),
    ]
    console = server(*files, "--start", "01-02T10:00", "--paused", token=TOKEN)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(console.url)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(f"{TOKEN}\n")
    expect(page.locator("#state")).to_have_text("Paused")
    expect(page.locator("#decisions")).to_contain_text(HOSTILE)
    assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [1, 360]

    def tab_to(selector):
        for _ in range(40):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".room")
    page.keyboard.press("Enter")
    expect(page.locator("#zone")).to_have_value(HOSTILE)
    tab_to("#heating")
    page.keyboard.type("17")
    for control, said in (
        ("#try", "HVAC, kWh"),
        ("#to-schedule", "own schedule takes over"),
        ("#send-vote", "at 10:30"),
    ):
        tab_to(control)
        page.keyboard.press("Enter")
        expect(page.locator("#reply")).to_contain_text(said)
    tab_to("#chart-air svg")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#chart-air .legend")).to_contain_text("09:00")

    for width in (1, 360):  # A page that is squeezed to nothing must come back.
        page.set_viewport_size({"width": width, "height": 740})
        page.wait_for_function("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 0, true)))")

    page.get_by_role("link", name="API").click()
    expect(page.locator("#api")).to_contain_text("/api/control/setpoint")
