"""A source: files that are read in one way. Listing one needs neither Spark nor Numba."""

import datetime
from dataclasses import dataclass

from wvcore.core import Location, Record, UserError
from wvcore.corpus.input.extents import Extent, extents_of
from wvcore.corpus.input.fields import require_fields
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.listing import InputFile, list_input
from wvcore.corpus.input.settings import Condition, CorpusSettings, ReadingBySentence, ReadingSettings, SourceSettings
from wvcore.corpus.input.streams import codec_name


@dataclass(frozen=True)
class Source:
    reading: ReadingSettings
    weight: float
    files: list[InputFile]
    extents: list[Extent]
    passed_over: list[Record]

    def __str__(self) -> str:
        return f"{self.files[0]} (with {len(self.files) - 1:,} more files)" if self.files[1:] else str(self.files[0])

    def require_content(self, ledger: Ledger, has_tokens: bool) -> None:
        """Once all is read, refuse too much damage, a field that no record had, or a source that gave nothing."""
        ledger.judge(str(self), self.reading.max_damaged)
        require_fields(str(self), ledger.fields, self.reading)
        if not has_tokens:
            causes = [f" Dropped {reason}: {count:,}." for reason, count in ledger.dropped.items()]
            causes += [f" Passed over {one['file']}: {one['reason']}." for one in ledger.passed_over[:3]]
            raise UserError(f"There is no word in {self}.{''.join(causes)} Check the input and the [corpus] settings.")


def list_sources(corpus: CorpusSettings, out: Location) -> list[Source]:
    return [_list_source(source, out, corpus.deduplicate == "documents") for source in corpus.all_sources()]


def _list_source(settings: SourceSettings, out: Location, by_context: bool) -> Source:
    if settings.table:
        raise UserError(
            f"The table {settings.table} can only be read through Spark. Use `wv run`, without --in-process."
        )
    if not settings.input:
        raise UserError("There is no input. Give --input PATH, or set corpus.input in the run file.")
    if settings.order_by and not settings.group_by:
        raise UserError("corpus.order_by orders the events of a group. Set corpus.group_by too.")
    if settings.group_by and len(settings.text_field) > 1:
        raise UserError("With corpus.group_by, an event is one token. Name one field in corpus.text_field.")
    resolved: Record = {
        "encoding": codec_name(settings.encoding),
        "where": {name: _as_of_today(condition) for name, condition in settings.where.items()},
    }
    kind = ReadingBySentence if by_context else ReadingSettings
    reading = kind(**{key: getattr(settings, key) for key in ReadingSettings.model_fields} | resolved)
    listing = list_input(settings.input, out)
    if not any(file.size for file in listing.files):
        others = ", as is every other input file" if len(listing.files) > 1 else ""
        raise UserError(f"The input {listing.files[0]} is empty{others}. Check the path.")
    return Source(reading, settings.weight, listing.files, extents_of(listing.files), listing.passed_over)


def _as_of_today(condition: Condition) -> Condition:
    """`last_days` as a date, which then is part of the key: tomorrow's run reads other rows."""
    if condition.last_days is None:
        return condition
    first = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(days=condition.last_days)
    return condition.model_copy(update={"min": first.isoformat(), "last_days": None})
