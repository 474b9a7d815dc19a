"""Train the demand response method `ppo` on fitted models of the reference houses. It needs the `train` extra.

    python tools/train_ppo.py

The days are 8 to 29 June, so neither the main comparison's week nor July is among them. The engine supplies their
forecasts and the day before each; every reward comes from the model that `mpc` uses, and from its objective.
"""

import argparse
import json
import time
from dataclasses import replace
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv

from cozy.base.files import shipped, write_output
from cozy.demand.contract import Request, Site
from cozy.demand.matrix import Choices, demand_scenarios
from cozy.demand.methods.ppo import FEATURES, DayPlanner, devices_cost, thermostat_cost
from cozy.demand.methods.rc import commission
from cozy.demand.scenario import disclosures, experiment, load_setting
from cozy.home.devices import ROUNDS
from cozy.home.house import open_house

FIRST_DAY, DAYS = "06-08", 22
OPTIONS = ROUNDS  # No choice has more. Spare rows are padding, and a last column marks the real ones.
WIDTH = 32
# Each kind of choice is scaled to rewards of about 1. Neither affects the other's cost, so the best policy is the same.
DEVICES_SCALE, THERMOSTAT_SCALE = 5.0, 1.0


def gather(choices):
    """For each home, region and day: the model of the house, and the request."""
    for scenario in demand_scenarios(choices):
        setting = load_setting(scenario)
        home = setting.household.home
        site = Site(scenario.home, scenario.region, 0, home, lambda bands, setting=setting: experiment(setting, bands))
        model = commission(site).house
        with open_house(
            setting.scenario, setting.household, setting.starts[0], len(setting.starts), setting.household.variation
        ) as house:
            yesterday = house.settling[-1].trace
            for start in setting.starts:
                told = disclosures(setting.household, start)
                known = house.state, told, house.ordinary, setting.prices(start), *house.forecast(ROUNDS), yesterday
                yield model, Request(setting.events[start], start, house.expected, *known, None, ())
                yesterday = house.live(house.ordinary).trace


class Planning(gymnasium.Env):
    """An episode is one day's choices. Half of the days get an event at another time, of one to three hours."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (OPTIONS, len(FEATURES) + 1))
    action_space = gymnasium.spaces.Discrete(OPTIONS)

    def __init__(self, days):
        self._days = days

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        random = self.np_random
        self._model, request = self._days[random.integers(len(self._days))]
        if random.random() < 0.5:
            start = request.event.start + timedelta(hours=random.integers(-10, 7) / 2)
            end = start + timedelta(hours=random.integers(2, 7) / 2)
            request = replace(request, event=replace(request.event, start=start, end=end))
        self._request, self._day = request, DayPlanner(request)
        self._cost = devices_cost(request, request.ordinary)
        return self._observe(), {}

    def step(self, action):
        day, request = self._day, self._request
        day.choose(int(action))
        if day.done:
            usual, planned = (thermostat_cost(self._model, request, plan) for plan in (request.ordinary, day.plan))
            return (
                np.zeros(self.observation_space.shape, np.float32),
                (usual - planned) / THERMOSTAT_SCALE,
                True,
                False,
                {},
            )
        before, self._cost = self._cost, devices_cost(request, day.plan)
        return self._observe(), (before - self._cost) / DEVICES_SCALE, False, False, {}

    def _observe(self):
        options, seen = self._day.options(), np.zeros(self.observation_space.shape, np.float32)
        seen[: len(options), :-1], seen[: len(options), -1] = options, 1
        return seen


def _network(inputs, outputs):
    linear, tanh = torch.nn.Linear, torch.nn.Tanh
    return torch.nn.Sequential(linear(inputs, WIDTH), tanh(), linear(WIDTH, WIDTH), tanh(), linear(WIDTH, outputs))


class Scorer(torch.nn.Module):
    """One network scores every option, so the policy suits any home. The critic sees each feature's range."""

    latent_dim_pi, latent_dim_vf = OPTIONS, WIDTH

    def __init__(self):
        super().__init__()
        self.actor, self.critic = _network(len(FEATURES), 1), _network(2 * len(FEATURES), WIDTH)

    def forward(self, flat):
        return self.forward_actor(flat), self.forward_critic(flat)

    def forward_actor(self, flat):
        options, is_real = self._split(flat)
        return self.actor(options).masked_fill(~is_real, -1e8).squeeze(-1)

    def forward_critic(self, flat):
        options, is_real = self._split(flat)
        options = torch.where(is_real, options, options[:, :1])
        return self.critic(torch.cat([options.amin(dim=1), options.amax(dim=1)], dim=1))

    def _split(self, flat):
        rows = flat.reshape(len(flat), OPTIONS, -1)
        return rows[..., :-1], rows[..., -1:] > 0


class Policy(ActorCriticPolicy):
    def _build_mlp_extractor(self):
        self.mlp_extractor = Scorer()

    def _build(self, lr_schedule):
        super()._build(lr_schedule)
        self.action_net = torch.nn.Identity()  # The scores are the logits.


def save(model, path, training):
    lines = ["# Written by tools/train_ppo.py.", "format = 1", f"features = {json.dumps(FEATURES)}", "", "[training]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in (training | {"steps": model.num_timesteps}).items()]
    for layer in model.policy.mlp_extractor.actor[::2]:
        weights, biases = (each.detach().double().numpy().round(4).tolist() for each in (layer.weight, layer.bias))
        lines += ["", "[[layer]]", "weights = [", *(f"    {row}," for row in weights), "]", f"biases = {biases}"]
    write_output(path, "\n".join([*lines, ""]).encode(), "Choose another folder with --out.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=shipped("models") / "ppo", help="the folder for the weights")
    flags = parser.parse_args()
    torch.set_num_threads(1)

    days = list(gather(Choices(start=FIRST_DAY, days=DAYS)))
    started = time.process_time()
    model = PPO(
        Policy,
        DummyVecEnv([lambda: Planning(days)] * 32),
        learning_rate=lambda left: 3e-3 * left,
        n_steps=64,
        batch_size=256,
        n_epochs=6,
        gamma=0.5,  # Choices hardly affect one another, so a long horizon would mostly add noise.
        ent_coef=0.01,
        policy_kwargs={"ortho_init": False},
        seed=flags.seed,
        device="cpu",
    )
    training = {"days": f"{DAYS} from {FIRST_DAY}", "seed": flags.seed}
    training |= {name: version(name) for name in ("stable-baselines3", "torch")}
    save(model, flags.out / "untrained.toml", training)
    model.learn(flags.steps)
    save(model, flags.out / "trained.toml", training)
    print(f"Trained for {time.process_time() - started:.0f} s of CPU, and wrote {flags.out}")


if __name__ == "__main__":
    main()
