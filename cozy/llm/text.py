"""Text from a server is untrusted: it may be malformed, hold terminal escapes, or echo a key."""

import json
import re
from collections.abc import Iterable
from typing import Any


class Scrubber:
    """Makes a server's text fit to print and to store."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # A short stand-in such as "none" is hidden only as a whole word, and one such as "x" is no secret.
        patterns = [
            re.escape(secret) if len(secret) >= 8 else rf"\b{re.escape(secret)}\b"
            for secret in sorted(secrets, key=len, reverse=True)
            if len(secret) >= 4
        ]
        self._secret = re.compile("|".join(patterns) or "(?!)")

    def line(self, text: str) -> str:
        """One printable line with no secret in it. Shorten it only afterwards, or half a key may be left."""
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        return self._secret.sub("[hidden]", " ".join(printable.split()))

    def json(self, value: Any, depth: int = 20) -> Any:
        """The same for every string in decoded JSON. What is nested more than `depth` deep is dropped."""
        if isinstance(value, dict):
            return {self.line(name): self.json(part, depth - 1) for name, part in value.items()} if depth else None
        if isinstance(value, list):
            return [self.json(part, depth - 1) for part in value] if depth else None
        return self.line(value) if isinstance(value, str) else value


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def json_object(text: str | bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def object_in(content: str) -> dict[str, Any] | None:
    """The one JSON object in a model's message, which may have its thinking, a code fence or a sentence around it."""
    answer = content.rpartition("</think>")[2]
    if "<think>" in answer:  # It was cut short while thinking, and a draft is not an answer.
        return None
    return json_object(answer[answer.find("{") : answer.rfind("}") + 1])
