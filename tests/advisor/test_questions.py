"""Reading questions."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cozy.advisor.answers import when
from cozy.advisor.answers.question import Question
from cozy.advisor.answers.routing import examples, marked, needs_of
from cozy.advisor.evaluation import read_cases, shipped_questions
from cozy.errors import InputError

MONDAY = date(2026, 7, 13)
OWN = ["ev", "dishwasher", "washing_machine", "pool_pump", "sauna", "battery"]


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("What's the cheapest window to top up the Tesla tonight?", "best_schedule"),
        ("best time for the sauna on saturday", "best_schedule"),
        ("AC at 78 tomorrow afternoon: what does it save?", "thermostat_effect"),
        ("thermostadt up 2 degrees on fridya", "thermostat_effect"),
        ("How much will my panels make on Friday?", "solar_forecast"),
        ("What did the EV cost me in June?", "usage_history"),
        ("Would a 10 kWh battery for $7,000 pay for itself?", "savings"),
        ("How do I make my home battery last longer?", "search_tips"),
        ("Turn on the dishwasher", None),
        ("When did the Roman Empire fall?", None),
        ("How much did I spend on shoes last week?", None),
    ],
)
def test_the_first_tool(text, tool):
    question = Question.of(text)
    assert [*needs_of(question, question.devices(OWN)), None][0] == tool


def test_no_published_question_is_among_the_examples():
    published = {marked(Question.of(case.text), ())[0] for case in read_cases(shipped_questions())}
    assert not published & {words for words, _ in examples()[0]}


@pytest.mark.parametrize(
    ("text", "devices"),
    [
        ("my car's battery", ["ev"]),
        ("the EV battery and the Powerwall", ["ev", "battery"]),
        ("do the laundry", ["washing_machine"]),
        ("the dish washer", ["dishwasher"]),
        ("the tumble dryer", ["dryer"]),
        ("every carbon level", []),
    ],
)
def test_devices(text, devices):
    assert Question.of(text).devices(OWN) == devices


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("on wednesday afternoon", "07-15"),
        ("monday", "07-13"),
        ("next monday", "07-20"),
        ("this weekend", "07-18"),
        ("the day after tomorrow", "07-15"),
        ("in three days", "07-16"),
        ("on the 2nd of august", "08-02"),
        ("jul 20th", "07-20"),
        ("tonight", "07-13"),
    ],
)
def test_coming_days(text, day):
    assert when.coming_day(text, MONDAY) == date.fromisoformat(f"2026-{day}")


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last week", "2026-07-06", "2026-07-12"),
        ("the last 10 days", "2026-07-03", "2026-07-12"),
        ("last two weeks", "2026-06-29", "2026-07-12"),
        ("the past month", "2026-06-13", "2026-07-12"),
        ("last month", "2026-06-01", "2026-06-30"),
        ("in november", "2025-11-01", "2025-11-30"),
        ("since 3 july", "2026-07-03", "2026-07-13"),
        ("from 1 june to 5 june", "2026-06-01", "2026-06-05"),
        ("june 1-30", "2026-06-01", "2026-06-30"),
        ("my october spend", "2025-10-01", "2025-10-31"),
        ("on friday", "2026-07-10", "2026-07-10"),
    ],
)
def test_past_days(text, first, last):
    assert tuple(map(str, when.past_days(text, MONDAY))) == (first, last)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("between 4 and 9 pm", ("16:00", "21:00")),
        ("from 11 to 2pm", ("11:00", "14:00")),
        ("from noon to 6", ("12:00", "18:00")),
        ("from 10pm to 6", ("22:00", "06:00")),
        ("wednesday 8 til 5", ("08:00", "17:00")),
        ("from 9 to 5", ("09:00", "17:00")),
        ("10pm-6am", ("22:00", "06:00")),
        ("ready by 6:45am", (None, "06:30")),
        ("after 7.15 pm and before midnight", ("19:30", "24:00")),
        ("down by 2 degrees", (None, None)),
        ("from 20 to 18 °c", (None, None)),
    ],
)
def test_hours(text, hours):
    assert when.stated_hours(text) == hours


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("solar for Wed", "solar for wednesday"),
        ("on Sat, if I sat in the sun", "on saturday, if i sat in the sun"),
        ("from noon to six.", "from noon to 6."),
        ("nine to five", "9 to 5"),
        ("down by two degrees", "down by two degrees"),
    ],
)
def test_short_days_and_hours_in_words(typed, read):
    assert Question.of(typed).text == read


def test_a_date_that_could_be_two_days_is_asked_for():
    with pytest.raises(InputError, match="more than one day"):
        when.coming_day("on 3/4", MONDAY)


def test_figures():
    texts = "set it to 77°F", "keep it at 19,5 on 21 may", "from 20 down to 18", "26 instead of 24", "at 10 pm, $25"
    assert [Question.of(text).setpoints_c() for text in texts] == [
        (25, None),
        (19.5, None),
        (18, 20),
        (26, 24),
        (None, None),
    ]
    assert [Question.of(text).step_k() for text in ("by two degrees", "1.5°C", "by 9 F", "a degree")] == [2, 1.5, 5, 1]
    assert [Question.of(text).price_factor() for text in ("prices double", "5x", "prices up 50%")] == [2, 5, 1.5]
    sums = Question.of("A 13.5 kWh battery costs $8,500, or 7k euros, and saves 40 dollars a month").money()
    assert [each.amount for each in sums] == [8500, 7000, 40]
    assert [each.amount for each in Question.of("It costs 1.2 lakh, Rs 900 or 19 grand").money()] == [
        120_000,
        900,
        19_000,
    ]


WORDS = "by from to at on between and 0 7 25 99 7:99 12.30 pm ° f 31 february 2026-13-01 in last days since $ , x k"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join))
def test_no_jumble_of_times_and_figures_breaks_the_reading(text):
    question = Question.of(text)
    question.money(), question.setpoints_c(), question.step_k(), question.price_factor(), question.count()
    assert all(time is None or "00:00" <= time <= "24:00" for time in when.stated_hours(text))
    for read in (when.coming_day, when.past_days):
        try:
            read(text, MONDAY)
        except InputError as error:
            assert "day" in str(error)
