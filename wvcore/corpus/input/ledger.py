"""The account of what reading left out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import SupportsInt

from wvcore.core import Record, UserError, log
from wvcore.corpus.shards.corpus_stage import tell_dropped

EXAMPLES = 50
# After this many damaged records, a file is judged without waiting for its end.
_ENOUGH_TO_JUDGE = 10_000


@dataclass
class Ledger:
    """Counts are complete; the lists hold the first few examples."""

    dropped: Counter[str] = field(default_factory=Counter)
    damaged: list[Record] = field(default_factory=list)
    passed_over: list[Record] = field(default_factory=list)
    files_passed_over: int = 0
    fields: list[str] = field(default_factory=list)  # names seen in records

    def drop(self, reason: str, count: SupportsInt = 1) -> None:
        if int(count):
            self.dropped[reason] += int(count)

    def note_fields(self, names: Iterable[str]) -> None:
        self.fields += [name for name in names if name not in self.fields]

    def pass_over(self, files: list[Record]) -> None:
        self.add({"passed_over": files, "files_passed_over": len(files)})

    def add(self, record: Record) -> None:
        self.dropped.update(record.get("dropped", {}))
        self.damaged += record.get("damaged", [])[: EXAMPLES - len(self.damaged)]
        self.passed_over += record.get("passed_over", [])[: EXAMPLES - len(self.passed_over)]
        self.files_passed_over += record.get("files_passed_over", 0)
        self.note_fields(record.get("fields", []))

    def to_record(self) -> Record:
        return vars(self) | {"dropped": dict(sorted(self.dropped.items()))}

    def tell(self) -> None:
        for one in self.passed_over[:10]:
            log.info("Passed over %s: %s.", one["file"], one["reason"])
        if self.files_passed_over > 10:
            log.info("Passed over %s files in all.", f"{self.files_passed_over:,}")
        for one in self.damaged[:5]:
            log.warning("Skipped %s, %s: %s.", one["file"], one["at"], one["reason"])
        tell_dropped(self.dropped.items())


class Damage:
    """The damaged records of one file, or of one task's part of it."""

    def __init__(self, file: str, largest_share: float, ledger: Ledger) -> None:
        self._file, self._largest_share, self._ledger = file, largest_share, ledger
        self.records = 0  # all that were seen, damaged or not
        self._count = 0
        self._first = ""

    def add(self, at: str, reason: str, remedy: str) -> None:
        self._count += 1
        self._first = self._first or f"The first is at {at}: {reason}. {remedy}"
        self._ledger.drop(f"damaged records ({reason.partition(':')[0]})")
        if len(self._ledger.damaged) < EXAMPLES:
            self._ledger.damaged.append({"file": self._file, "at": at, "reason": reason})
        if self._count % _ENOUGH_TO_JUDGE == 0:
            self.judge()

    def judge(self) -> None:
        records = max(self.records, self._count)
        if self._count > self._largest_share * records:
            raise UserError(
                f"{self._file}: {self._count:,} of {records:,} records read are damaged, more than "
                f"corpus.max_damaged = {self._largest_share:g} allows. {self._first} "
                "To skip such records instead, raise corpus.max_damaged."
            )
