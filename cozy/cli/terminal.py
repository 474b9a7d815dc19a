"""Printing: results to standard output; progress, notes and errors to standard error. Text is never markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str = "", style: str = "") -> None:
    out.print(text, style=style, soft_wrap=True)


def note(text: str) -> None:
    err.print(f"Note: {text}", style="dim", soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 99) -> None:
    """Columns after the first `text_columns` are numbers. However narrow the terminal, no number is cut."""
    has_numbers = text_columns < len(headings)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    if has_numbers or not out.is_terminal:
        Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)
    else:
        out.print(table)
