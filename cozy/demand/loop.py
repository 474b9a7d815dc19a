"""The loop of demand response: request, capacity report, plan, consent, execution or fallback, meter, audit."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from cozy.base.draws import Draws
from cozy.control.contract import Band
from cozy.demand.audit import Audit
from cozy.demand.caller import Caller
from cozy.demand.capacity import Precedent, capacity_report, outlook_of
from cozy.demand.consent import ORDINARY_SATISFACTION, objections_of, satisfaction_of
from cozy.demand.consequences import make_offer
from cozy.demand.contract import Moment, Outcome, Request, Status
from cozy.demand.events import Event
from cozy.demand.experience import bill_of, lived_terms
from cozy.demand.offer import Answer, Consent, Offer
from cozy.demand.scenario import Setting, disclosures
from cozy.home.devices import ROUND_HOURS, ROUNDS
from cozy.home.house import Day, House
from cozy.home.plans import Plan, operate, problems


class Programme:
    """One home under one method, day after day."""

    def __init__(self, setting: Setting, house: House, method: Caller, consent: Consent) -> None:
        self._setting, self._house, self._method, self._consent = setting, house, method, consent
        scenario = setting.scenario
        self._draws = Draws(scenario.seed, [f"{scenario.home} in {scenario.region}"])
        self._ordinary_days = [day.trace for day in house.settling]  # Lived, or worked out by an audit.
        self._yesterday = house.settling[-1].trace
        self.days: dict[datetime, Day] = {}
        self.audits: list[Audit] = []

    def is_scored(self, start: datetime) -> bool:
        held_out_from = self._setting.scenario.held_out_from
        return held_out_from is None or start.date() >= held_out_from

    def live(self, start: datetime) -> None:
        if event := self._setting.events.get(start):
            self.audits.append(audit := self._meet(event, start))
            day, ordinary = audit.day, audit.counterfactual
            self._method.call("learn", audit.outcome, day=start)
        else:
            day = ordinary = self._house.live(self._house.ordinary)
        self.days[start], self._yesterday = day, day.trace
        self._ordinary_days.append(ordinary.trace)

    def _meet(self, event: Event, start: datetime) -> Audit:
        house, household, method = self._house, self._setting.household, self._method
        home, ordinary, window = house.expected, house.ordinary, event.window(start)
        outdoor_c, solar_w_m2 = house.forecast(ROUNDS)

        devices_kwh = operate(home, house.state, ordinary).kwh_in(window)
        outlook = outlook_of(event, window, devices_kwh, outdoor_c, self._ordinary_days)
        report = capacity_report(outlook, self._pool())

        request = Request(
            event,
            start,
            home,
            house.state,
            disclosures(household, start),
            ordinary,
            self._setting.prices(start),
            outdoor_c,
            solar_w_m2,
            self._yesterday,
            report.kwh,
            tuple(audit.outcome for audit in self.audits),
        )
        told = replace(request, ordinary=house.ordinary)  # Its own copy, whose starts it may well change in place.
        plan = method.call("propose", told, day=start)
        faults = () if plan is None else tuple(problems(home, house.state, plan))
        said = (
            {"explanation": plan.explanation, "facts": plan.facts, "fallback": plan.fallback}
            if isinstance(plan, Plan)
            else {}
        )

        offer = answer = None
        if plan is not None and not faults:
            minute = event.start.toordinal() * 1440 + event.start.hour * 60 + event.start.minute
            draw = float(self._draws.uniform("consent", minute)[0])
            offer = make_offer(household, request, plan, self._setting.rates.currency, draw)
            answer = self._consent.judge(offer)

        if offer and answer and answer.accepted:
            with house.branch() as branch:
                counterfactual = branch.live(ordinary)
            steers = offer.plan.leeway_k and method.has("steer")
            day = house.live(offer.plan, partial(self._steer, told, plan, offer.plan) if steers else None)
        else:
            day = counterfactual = house.live(ordinary)
        outcome = self._outcome(request, plan if offer else None, faults, offer, answer, day, counterfactual)
        return Audit(request, outlook, report, method.plain(said), offer, answer, day, counterfactual, outcome)

    def _pool(self) -> list[Precedent]:
        """Held-out events never join it."""
        holds_out = self._setting.scenario.held_out_from is not None
        return [
            Precedent(audit.outlook, audit.outcome.delivered_kwh)
            for audit in self.audits
            if audit.accepted and not (holds_out and self.is_scored(audit.request.start))
        ]

    def _steer(self, request: Request, proposed: Plan, agreed: Plan, index: int) -> Band:
        moment = Moment(request, proposed, index, self._house.indoor_c, *self._house.forecast(ROUNDS - index))
        return self._method.steer(moment, agreed)

    def _outcome(
        self,
        request: Request,
        plan: Plan | None,
        faults: tuple[str, ...],
        offer: Offer | None,
        answer: Answer | None,
        day: Day,
        counterfactual: Day,
    ) -> Outcome:
        status: Status = "refused" if answer else "invalid" if faults else "no_offer"
        objections = answer.objections if answer else ()
        satisfaction = dict.fromkeys(day.sensations, ORDINARY_SATISFACTION)
        if offer and answer and answer.accepted:
            terms = lived_terms(offer, day, counterfactual, request.price_per_kwh)
            status, objections = "accepted", objections_of(terms)
            satisfaction = {member: satisfaction_of(own) for member, own in terms.items()}
        metered_kwh, usual_kwh = (ROUND_HOURS * each.trace.meter_kw for each in (day, counterfactual))
        return Outcome(
            request.event,
            plan,
            status,
            faults,
            objections,
            satisfaction,
            request.reported_kwh,
            float((usual_kwh - metered_kwh)[request.window].sum()),
            float((metered_kwh - usual_kwh)[request.window.stop :].sum()),
            bill_of(counterfactual, request.price_per_kwh) - bill_of(day, request.price_per_kwh),
            day.trace,
        )
