"""What the commands print. Names from users are never read as markup."""

from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from wideberth.core.redaction import redact


class _Redacting(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(redact(text), **options)


stdout = _Redacting(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = _Redacting(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def progress_bar() -> Progress:
    """On standard error, and only in a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(
        *columns,
        console=stderr,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=stdout.is_terminal,
        disable=not stderr.is_terminal,
    )
