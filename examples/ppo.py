"""Train PPO on two summer months of the office. Then `-s examples/ppo.py:Trained` scores it like any strategy."""

import gymnasium
import torch
from stable_baselines3 import PPO

from cozy.gym import Agent

torch.set_num_threads(1)


class Trained(Agent):
    def __init__(self, model="results/ppo.zip"):
        self.model = PPO.load(model, device="cpu")

    def act(self, observation):
        return self.model.predict(observation, deterministic=True)[0]


if __name__ == "__main__":
    weights = {"energy_weight": 0.2, "comfort_weight": 1.0}  # The defaults, scaled to keep rewards near 1.
    with gymnasium.make("cozy.gym:Cozy-v0", start="06-01", days=61, vary_people=True, **weights) as env:
        # A short horizon, since a band is felt within hours.
        model = PPO("MlpPolicy", env, n_steps=1024, gamma=0.9, policy_kwargs={"log_std_init": -1}, seed=100)
        model.learn(40_000).save("results/ppo.zip")
