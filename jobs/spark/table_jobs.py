"""What the jobs that apply a model to a table share: their reading options, as flags."""

import re
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial

from jobs.spark.driver import arguments, on_model
from wvcore.core import Record, UserError
from wvcore.core.section import Section, validate
from wvcore.corpus.input.settings import ReadingSettings

_FLAGS = {
    key: "--" + key.replace("_", "-")
    for key in ReadingSettings.model_fields
    if key not in ("where", "context", "max_damaged")
}
_FLAGS |= {"input": "the input"}


def table_arguments(description: str | None) -> ArgumentParser:
    parser = arguments(description)
    parser.add_argument("model")
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--to", required=True)
    for flag in ("--text-field", "--columns"):
        parser.add_argument(flag, action="append")
    parser.add_argument("--max-expansion", type=int)
    for flag in ("--column", "--format", "--encoding", "--delimiter", "--escape"):
        parser.add_argument(flag)
    return parser


def on_table(
    job: Callable[..., Record],
    options: type[Section],
    model: str,
    inputs: list[str],
    to: str,
    master: str | None,
    chosen: Record,
) -> Record:
    """`chosen` holds both the reading settings and the job's own `options`."""
    reading = validate(ReadingSettings, {key: chosen.pop(key) for key in _FLAGS if key in chosen})
    try:
        return on_model(model, to, master, partial(job, inputs, reading, validate(options, chosen)))
    except UserError as error:
        # The readers name the run file's keys, which are flags here.
        message = re.sub(rf"(?<= )corpus\.({'|'.join(_FLAGS)})\b( =)?", lambda key: _FLAGS[key[1]], str(error))
        raise UserError(message) from None
