"""`cozy check llm`."""

from statistics import median

from cozy.base.errors import CozyError, counted
from cozy.cli.terminal import print_table, say
from cozy.llm.config import load_config
from cozy.strategies.llm import choose, questions


def check_llm() -> None:
    """Quiz the model on clear situations, without the cache or a fallback, and print its accuracy and latency."""
    config = load_config()  # Before the import below, since it explains a missing extra.
    from cozy.llm.client import Client

    client, asked = Client(config, cached=False), questions()
    say(f"Asking '{config.model}' at {config.address} about {len(asked)} rooms.\n")
    choices = [choose(client, question.situation) for question in asked]
    right = [question.is_right(choice.label) for question, choice in zip(asked, choices)]
    rows = [
        (
            question.title,
            question.expected,
            choice.label or "-",
            "right" if is_right else "wrong" if choice.label else "failed",
            "-" if choice.latency_s is None else f"{choice.latency_s:.2f}",
            choice.reason,
        )
        for question, choice, is_right in zip(asked, choices, right)
    ]
    print_table(("Room", "Expected", "Label", "", "Seconds", "Reason"), rows)

    say(f"\nAccuracy of '{config.model}': {sum(right)} of {len(asked)} right ({sum(right) / len(asked):.0%}).")
    latencies_s = [choice.latency_s for choice in choices if choice.label and choice.latency_s is not None]
    if not latencies_s:
        raise CozyError(
            f"'{config.model}' gave no usable reply, so a run would only fall back. "
            f"Try another model, or a longer {config.prefix}TIMEOUT if it was late."
        )
    say(
        f"Latency of usable replies: median {median(latencies_s):.2f} s, longest {max(latencies_s):.2f} s; "
        f"the limit is {config.timeout_s:g} s."
    )
    failed = len(asked) - len(latencies_s)
    if failed:
        say(f"Warning: {counted(failed, 'reply', 'replies')} failed. A run would fall back there.", "yellow")
