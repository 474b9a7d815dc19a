"""The home energy advisor: `Advisor(db, home)` has the tools, and `ask`. See docs/advisor.md."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cozy.advisor.advisor import Advisor

__all__ = ["Advisor"]


def __getattr__(name: str) -> Any:
    """Importing meter data needs none of what the tools do."""
    if name != "Advisor":
        raise AttributeError(name)
    from cozy.base.extras import require_extra

    require_extra("advisor", "The advisor")
    from cozy.advisor.advisor import Advisor

    return Advisor
