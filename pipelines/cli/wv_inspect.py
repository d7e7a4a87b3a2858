"""`wv inspect`."""

import math
from typing import Annotated, Any

from cyclopts import Parameter

from pipelines.cli.wv_queries import Count
from pipelines.console import print_json, print_table
from wvcore.core import Location, UserError

Probes = Annotated[list[str] | None, Parameter(name=["--probe", "--probes"], consume_multiple=True)]


def inspect(
    model: str,
    /,
    *words: str,
    probe: Probes = None,
    k: Count = 10,
    min_weight: float = 5.0,
    ppmi_to: str | None = None,
    json: bool = False,
) -> None:
    """Show the counts behind a model: each WORD's strongest contexts or, with no word, how well the model fits them.

    Args:
        model: OUT/models/NAME, a version folder, or a table in OUT/cooccurrence.
        words: The words to look up.
        probe: With two words A and B, show P(x|A) / P(x|B) for each of these: ice steam --probe solid gas water fashion
        k: How many contexts each list has.
        min_weight: Leave lighter cells out of the ranking by PMI and of the fit, where they are mostly chance.
        ppmi_to: Write the positive PMI matrix to this Parquet file, smoothed and shifted as an svd model's was.
        json: Print JSON.
    """
    if probe is not None and len(words) != 2:
        raise UserError(
            f"--probe compares two words, and got {len(words)}: wv inspect MODEL ice steam --probe solid gas"
        )
    if k < 1 or not 0 <= min_weight < math.inf:
        raise UserError(f"-k is {k} and --min-weight is {min_weight}. They must be at least 1 and at least 0.")

    from wvcore.analysis.inspection.agreement import agreement
    from wvcore.analysis.inspection.contexts import probe_ratios, strongest_contexts
    from wvcore.analysis.inspection.subject import open_subject
    from wvcore.corpus.cooccurrence.pmi import write_ppmi
    from wvcore.vectors.saving import check_target

    if ppmi_to is not None:
        check_target(Location.of(ppmi_to), Location.of(model))
    with open_subject(model) as subject:
        found: dict[str, Any] = {"table": subject.table.summary | {"corpus_share": subject.corpus_share}}
        if probe:
            found["ratios"] = probe_ratios(subject, words[0], words[1], probe)
        elif words:
            found["contexts"] = {word: strongest_contexts(subject, word, k, min_weight) for word in words}
        elif ppmi_to is None:
            found["fit"] = agreement(subject, min_weight)
        if ppmi_to is not None:
            file = Location.of(ppmi_to)
            if file.parent == subject.table.folder or file.children():
                raise UserError(f"--ppmi-to writes one file, outside the table's folder. Name another than {file}.")
            found["ppmi"] = {"path": str(file), "cells": write_ppmi(subject.table, subject.shifted_pmi(), file)}
    if json:
        print_json(found)
    else:
        _print(found, words)


def _print(found: dict[str, Any], words: tuple[str, ...]) -> None:
    table = found["table"]
    share = "" if table["corpus_share"] == 1 else f", the first {table['corpus_share']:.1%} of the corpus"
    print(f"{table['cells']:,} cells that weigh {table['weight']:,.0f}, from {table['tokens']:,} tokens{share}")
    for word, rankings in found.get("contexts", {}).items():
        for title, cells in (("by weight", rankings["by_weight"]), ("by PMI", rankings["by_pmi"])):
            print()
            print_table([list(cell.values()) for cell in cells], (f"{word}: {title}", "weight", "PMI"))
    if "ratios" in found:
        rows = [
            [r["probe"], f"{r['given_first']:.2e}", f"{r['given_second']:.2e}", r["ratio"]] for r in found["ratios"]
        ]
        print()
        print_table(rows, ("x", *(f"P(x|{word})" for word in words), "ratio"))
    if fit := found.get("fit"):
        print()
        print_table((name.replace("_", " "), value) for name, value in fit.items())
    elif "fit" in found:
        print("A fit is shown for glove, svd and skip-gram with negative sampling. Name words to see their contexts.")
    if "ppmi" in found:
        print_table([(f"{found['ppmi']['cells']:,} positive cells written to", found["ppmi"]["path"])])
