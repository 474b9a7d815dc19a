"""The wall clock beside every stamp."""

from datetime import date, datetime, time

from cozy.console.overrides import SetpointRequest
from cozy.console.results import as_markdown
from tests.console.support import ME, run_to, samples, settled
from tests.support import write_stays


def test_the_clocks_go_forward_and_the_stamps_do_not(tmp_path, service, scenario):
    """In Chicago, at 02:00 on 12 March 2023."""
    stays = write_stays(tmp_path / "march.csv", first=date(2023, 3, 12), days=1)
    live = settled(service(made=scenario(occupants=stays), watch_from=time(9)))
    status, eight, nine = live.snapshot.status, datetime(2023, 3, 12, 8), datetime(2023, 3, 12, 9)
    assert (status.time, status.clock_time, live.config.timezone) == (eight, nine, "America/Chicago")
    assert len(live.snapshot.metrics.people) == 4  # They have just come in.
    assert [f"{each.time:%H%M} {each.clock_time:%H%M}" for each in samples(live)[3:5]] == ["0130 0130", "0200 0300"]

    assert live.what_if(SetpointRequest(), 0.5).start_clock_time == nine
    assert live.vote("1", 1, ME).acts_from_clock_time == nine.replace(minute=30)
    for reply in (live.set_setpoints(SetpointRequest(20, 25), ME), live.release("East", "strategy", ME)):
        assert (reply.acts_from, reply.acts_from_clock_time) == (eight, nine)
    run_to(live, 17)
    decisions, commands = live.journal.latest(16, None, 9).decisions, live.journal.commands()
    assert {(each.time, each.clock_time) for each in [*decisions, *commands]} == {(eight, nine)}
    assert "2023-03-12 00:00 to 2023-03-12 09:30" in as_markdown(live.report())
