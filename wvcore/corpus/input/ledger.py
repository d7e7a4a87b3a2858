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
# Fewer damaged records than these may be strays: in a file that is mostly damaged, and of one systematic cause.
_FEW, _FEW_OF_A_CAUSE = 3, 10


@dataclass
class Ledger:
    """Counts are complete; the lists hold the first few examples."""

    dropped: Counter[str] = field(default_factory=Counter)
    damaged: list[Record] = field(default_factory=list)
    passed_over: list[Record] = field(default_factory=list)
    files_passed_over: int = 0
    fields: list[str] = field(default_factory=list)  # names seen in records
    records: int = 0  # all that were read, damaged or not
    damaged_records: int = 0
    unzipped_files: int = 0  # those found in zips, less the zips themselves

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
        self.note_fields(record.get("fields", []))
        for count in ("files_passed_over", "records", "damaged_records", "unzipped_files"):
            setattr(self, count, getattr(self, count) + record.get(count, 0))

    def judge(self, where: str, largest_share: float) -> None:
        """Refuse a source, or a file, with too much damage."""
        records = max(self.records, self.damaged_records)
        if self.damaged_records > largest_share * records:
            first = self.damaged[0]
            raise UserError(
                f"{where}: {self.damaged_records:,} of {records:,} records read are damaged, more than "
                f"corpus.max_damaged = {largest_share:g} allows. The first is in {first['file']}, {first['at']}: "
                f"{first['reason']}. {first.get('remedy', '')} To skip such records instead, raise corpus.max_damaged."
            )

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
    """The damaged records of one file, or of one task's part of it.

    Their share is judged over the whole source, where a stray byte in a short file hardly counts. A file is refused on
    its own only if it is wrong as a whole.
    """

    def __init__(self, file: str, largest_share: float, ledger: Ledger) -> None:
        self._file, self._largest_share, self._ledger = file, largest_share, ledger
        self._own, self._systematic = Ledger(), 0

    @property
    def records(self) -> int:
        return self._own.records

    def count(self, records: int) -> None:
        """Damaged or not."""
        self._own.records += records
        self._ledger.records += records

    def add(self, at: str, reason: str, remedy: str, systematic: bool = False) -> None:
        self._systematic += systematic
        self._ledger.drop(f"damaged records ({reason.partition(':')[0]})")
        for ledger in (self._own, self._ledger):
            ledger.damaged_records += 1
            if len(ledger.damaged) < EXAMPLES:
                ledger.damaged.append({"file": self._file, "at": at, "reason": reason, "remedy": remedy})
        if self._own.damaged_records % _ENOUGH_TO_JUDGE == 0:
            self.judge()

    def judge(self) -> None:
        damaged = self._own.damaged_records
        if (damaged >= _FEW and damaged > self.records / 2) or self._systematic >= _FEW_OF_A_CAUSE:
            self._own.judge(self._file, self._largest_share)
