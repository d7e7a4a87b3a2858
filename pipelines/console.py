"""What the command shows: results on standard output, progress and logs on standard error."""

import json
import logging
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from wvcore.core import progress

if TYPE_CHECKING:
    from wvcore.run.summary import Summary


def printable(text: str) -> str:
    """Users' text with its control characters escaped, so that it cannot drive the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def complain(message: str) -> None:
    print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def print_result(result: object, as_json: bool, in_words: str) -> None:
    if as_json:
        print_json(result)
    else:
        print(printable(in_words))


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(str(value))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Aligned columns; floats get three decimals and None a dash."""
    lines = [[_cell(value) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(text.ljust(width) for text, width in zip(line, widths, strict=True)).rstrip())


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = "warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage())
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.write(line, sys.stderr)  # above any progress bar
        else:
            print(line, file=sys.stderr)


def show_logs() -> None:
    log = progress.log
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    progress.set_display(progress.bar if sys.stderr.isatty() else progress.log_lines)


def show_summary(summary: "Summary", as_json: bool = False) -> int:
    """Print what a run made, and return its exit status."""
    from wvcore.vectors.report.summary import baselines_of

    record = summary.to_record()
    if as_json:
        print_json(record)
    for name, outcome in {} if as_json else summary.outcomes.items():
        model = record["models"][name]
        scores = [
            f"{set_name} {_cell(result['score'])} ({baselines_of(result)})".removesuffix(" ()")
            for set_name, result in outcome.manifest["scores"].items()
        ]
        method = model["reason"] and f"{model['method']}: {model['reason']}"
        print(printable(f"{name}: {outcome.version} ({outcome.state})"))
        for line in filter(None, [method, ", ".join(scores), outcome.advice]):
            print(printable(f"  {line}"))
    for message in summary.failures.values():
        complain(message)
    return summary.exit_status
