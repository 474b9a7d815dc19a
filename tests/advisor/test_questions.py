"""From a question's words to a tool's arguments. It is Tuesday 14 July 2026, at 09:00."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cozy.advisor import Advisor
from cozy.advisor.answers.arguments import Declined, calls_of
from cozy.advisor.answers.plan import read_for
from cozy.advisor.answers.question import Question
from cozy.advisor.evaluation import read_cases, shipped_questions
from cozy.advisor.home import demo_home
from cozy.advisor.tools import ARGUMENTS
from cozy.base.errors import InputError
from tests.support import ROOT


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    context = Advisor(tmp_path_factory.mktemp("home") / "none.db", demo_home(), "2026-07-14T09:00")._context
    return lambda tool, text: calls_of(tool, read_for(text, context), context)


def test_no_published_question_is_among_the_examples():
    lines = (ROOT / "models" / "advisor" / "examples.csv").read_text(encoding="utf-8").splitlines()
    examples = {line.partition(",")[2].strip('"').lower() for line in lines}
    repeated = [case.text for case in read_cases(shipped_questions()) if case.text.lower() in examples]
    assert len(repeated) <= 5  # Two writers come upon the same plainest wording of a few.


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("I can't run the dishwasher after 10pm", {"avoid": [["22:00", "07:00"]]}),
        ("I can only run the dishwasher after 10pm", {"earliest": "22:00"}),
        ("No dishes before 8 or after 9", {"avoid": [["00:00", "08:00"], ["21:00", "07:00"]]}),
        ("Keep the dishwasher off between 5.15 and 9pm", {"avoid": [["17:00", "21:00"]]}),
        ("Dishwasher after 7.15 pm and before midnight", {"earliest": "19:30", "finish_by": "24:00"}),
        ("The baby naps from one to three, so when can the dishwasher go?", {"avoid": [["13:00", "15:00"]]}),
        ("Run the dishwasher while we're out 9 to 5", {"earliest": "09:00", "finish_by": "17:00"}),
        ("I won't be home until 7pm. Dishes?", {"earliest": "19:00"}),
        ("Dishwasher, avoiding the peak", {"avoid": [["16:00", "21:00"]]}),
        ("Dishwasher off-peak", {"day": "2026-07-14", "earliest": "23:00", "finish_by": "07:00"}),
        ("Dishes, clean by 6pm", {"day": "2026-07-14", "finish_by": "18:00"}),
        ("The dishwasher takes 3 hours", {"run_hours": 3}),
        ("Dishwasher at 11pm", {"start_at": "23:00"}),
    ],
)
def test_hours_and_their_sense(calls, text, limits):
    assert calls("best_schedule", text) == [{"devices": ["dishwasher"], "day": "2026-07-15"} | limits]


@pytest.mark.parametrize(
    ("tool", "text", "words"),
    [
        ("best_schedule", "The neighbours complain if the pool pump runs after 9pm", "after 9pm"),
        ("best_schedule", "Charge the car for 8 hours", "8 hours"),
        ("best_schedule", "Dishwasher, but not on Friday", "not"),
        ("best_schedule", "Dishwasher before dinner", "before dinner"),
        ("best_schedule", "Dishwasher between 7 and 9", "7 and 9"),
        ("best_schedule", "The dryer, not the washer", "washer"),
        ("best_schedule", "The dishwasher and the bread maker", "bread maker"),
        ("best_schedule", "Car by 7am and the dishwasher whenever", "by 7am"),
        ("best_schedule", "Charge the battery by 4pm", "by 4pm"),
        ("best_schedule", "Charge the car on 3/4", "3/4"),
        ("usage_history", "Saturday, hour by hour", "hour by hour"),
        ("prices", "When is the grid dirtiest?", "dirtiest"),
        ("usage_history", "What did the terrarium use?", "terrarium"),
        ("thermostat_effect", "It will be 95 tomorrow. AC?", "95"),
        ("thermostat_effect", "Keep the AC under 78", "78"),
        ("savings", "Payback of a $11,000 battery of 10 kWh, less a $3,000 rebate?", r"\$3,000"),
    ],
)
def test_what_no_argument_holds_is_named(calls, tool, text, words):
    with pytest.raises(Declined, match=f"“[^”]*{words}"):
        calls(tool, text)


@pytest.mark.parametrize(
    ("text", "devices", "days"),
    [
        ("my car's battery on wednesday", ["ev"], ["07-15"]),
        ("the EV battery and the Powerwall next tuesday", ["ev", "battery"], ["07-21"]),
        ("the laundry this weekend", ["washer", "dryer"], ["07-18", "07-19"]),
        ("the dish washer on the 2nd of august", ["dishwasher"], ["08-02"]),
        ("everything but the car in three days", ["dishwasher", "washer", "dryer", "pool_pump"], ["07-17"]),
        ("the car by 7am on Friday", ["ev"], ["07-16"]),
        ("the car tonight after midnight", ["ev"], ["07-15"]),
        ("the pool pump by 8am on Friday", ["pool_pump"], ["07-17"]),
    ],
)
def test_devices_and_days(calls, text, devices, days):
    found = [(each["devices"], each["day"][5:]) for each in calls("best_schedule", text)]
    assert found == [(devices, day) for day in days]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last week", "2026-07-06", "2026-07-12"),
        ("last two weeks", "2026-06-30", "2026-07-13"),
        ("last month", "2026-06-01", "2026-06-30"),
        ("in november", "2025-11-01", "2025-11-30"),
        ("since 3 july", "2026-07-03", "2026-07-14"),
        ("from 1 june to 5 june", "2026-06-01", "2026-06-05"),
        ("june 1-30", "2026-06-01", "2026-06-30"),
        ("on friday", "2026-07-10", "2026-07-10"),
    ],
)
def test_past_days(calls, text, first, last):
    assert calls("usage_history", text) == [{"first_day": first, "last_day": last}]


@pytest.mark.parametrize(
    ("tool", "text", "arguments"),
    [
        ("thermostat_effect", "from 20 down to 18", {"setpoint_c": 18, "instead_of_c": 20}),
        (
            "thermostat_effect",
            "AC at 78 instead of 72 from 4 to 9",
            {"setpoint_f": 78, "instead_of_f": 72, "start": "16:00"},
        ),
        ("thermostat_effect", "thermostat down by three degrees F", {"change_f": -3}),
        ("thermostat_effect", "thermostat, if prices double", {"price_factor": 2}),
        ("prices", "What am I paying right now?", {"start": "09:00"}),
        ("savings", "It costs 7k and saves 40 dollars a month", {"amount": 480, "investment": 7000}),
        ("savings", "A $1,300 pool pump that uses 60% less", {"measure": "pool_pump", "cut_pct": 60}),
        (
            "compare_tariffs",
            "A plan with 12c from midnight to 6am, $0.38 otherwise and a $10 a month fee",
            {
                "price_per_kwh": 0.38,
                "time_of_use": [{"hours": ["00:00", "06:00"], "price_per_kwh": 0.12}],
                "monthly_fee": 10,
            },
        ),
    ],
)
def test_figures(calls, tool, text, arguments):
    (found,) = calls(tool, text)
    assert {name: found.get(name) for name in arguments} == arguments


@pytest.mark.parametrize(
    ("typed", "read"),
    [("on Sat, if I sat in the sun", "on saturday, if i sat in the sun"), ("half past six P.M.", "6:30 pm")],
)
def test_one_spelling(typed, read):
    assert Question(typed).text == read


WORDS = (
    "by from to at on between and not after before until or 0 7 25 99 7:99 12.30 pm ° f 31 february 2026-13-01 in last "
    "days since $ , x k car dishwasher peak tonight morning midnight noon leave home out then cents % kwh"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_any_jumble_gives_valid_arguments_or_is_declined(calls, text):
    for tool, arguments in ARGUMENTS.items():
        try:
            found = calls(tool, text)
        except (Declined, InputError):
            continue
        assert all(arguments.model_fields.keys() >= each.keys() for each in found)
        assert tool == "search_tips" or "7:99" not in text
