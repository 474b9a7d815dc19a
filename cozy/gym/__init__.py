"""cozy as a Gymnasium environment: `gymnasium.make("cozy.gym:Cozy-v0")`. See docs/gymnasium.md."""

from cozy.base.extras import require_extra

require_extra("rl", "cozy.gym")

import gymnasium  # noqa: E402

from cozy.gym.vectors import Agent  # noqa: E402

__all__ = ["Agent"]

# Gymnasium can save an environment's spec as JSON only if its entry point is text.
gymnasium.register("Cozy-v0", "cozy.gym.environment:Environment")
