"""Batches to a pack, and packs to a summary, wherever the text came from."""

from collections.abc import Iterable, Sequence

from wvcore.core import Location, Record, UserError
from wvcore.corpus.input.batch import Batch
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.shards import Pack, PackWriter
from wvcore.text.tokenizer import VERBATIM, Tokenizer

_MOST_LONE_WORDS, _MOST_LONE_ITEMS = 0.75, 0.95  # a real log may be mostly sessions of one click


def write_pack(
    location: Location,
    batches: Iterable[Batch],
    tokenizer: Tokenizer,
    sentence_unit: str,
    ledger: Ledger,
    details: Record,
) -> Pack:
    """`ledger` is the one that reading `batches` fills."""
    from wvcore.corpus.tokenizing.encoder import Encoder

    encoder = Encoder(tokenizer, sentence_unit)
    with PackWriter(location) as writer:
        encoder.write(batches, writer)
        ledger.dropped += encoder.dropped
        return writer.finish(
            details | {"holds": sorted(encoder.kinds), "lone_tokens": encoder.lone_tokens} | ledger.to_record()
        )


def query_tokenizer(tokenizer: Tokenizer, kinds: set[str]) -> Tokenizer:
    """The tokenizer for queries on a corpus that holds "text", "token lists" or both."""
    if "token lists" not in kinds:
        return tokenizer
    if tokenizer.stem:
        raise UserError("Token lists are taken as they are, so tokenizer.stem cannot apply. Pass text, or drop it.")
    if "text" in kinds and (tokenizer.finds_words or tokenizer.lowercase):
        raise UserError(
            "The input mixes token lists, which are taken as they are, with text, which is normalised, so no query "
            'could match both. Train on them apart, or set tokenizer.kind = "whitespace".'
        )
    return VERBATIM


def summarize(packs: Sequence[Pack], tokenizer: Tokenizer, ledger: Ledger) -> Record:
    """What the packs hold and what was left out, which is logged too."""
    for pack in packs:
        ledger.add(pack.details)
    ledger.tell()
    kinds = {kind for pack in packs for kind in pack.details["holds"]}
    lone = sum(pack.details.get("lone_tokens", 0) for pack in packs) / max(sum(pack.tokens for pack in packs), 1)
    return {"tokenizer": query_tokenizer(tokenizer, kinds).to_record(), "lone_share": lone, **ledger.to_record()}


def require_sentences(lone_share: float, of_token_lists: bool) -> None:
    """`lone_share` of the tokens are a whole line, text or list. The few pairs that are left would train noise."""
    if lone_share <= (_MOST_LONE_ITEMS if of_token_lists else _MOST_LONE_WORDS):
        return
    unit, advice = "text or line", 'If a file has a word on each line, set corpus.context = "paragraph" or "record".'
    if of_token_lists:
        unit, advice = "list", "For files, check corpus.delimiter and corpus.group_by."
    raise UserError(
        f"Nearly every {unit} is one token ({lone_share:.0%} of all tokens), so there is almost no training pair. "
        f"Pass whole sentences, or a list of tokens for each. {advice}"
    )
