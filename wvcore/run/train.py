"""`wvcore.train`: a run in this process and in a temporary folder, as far as the trained model."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wvcore.core import LocalRunner, Location, Record, UserError
from wvcore.core.progress import showing_bars
from wvcore.core.scratch import scratch_folder
from wvcore.corpus.tokenizing.from_memory import MemoryStage
from wvcore.run.execution import Run
from wvcore.run.keywords import FRAME, input_of, run_table
from wvcore.run.plan import filtered
from wvcore.run.run_file import run_settings
from wvcore.text.settings import make_tokenizer
from wvcore.training.epochs import Epoch
from wvcore.vectors import Vectors


def train(
    texts: Any = None,
    kind: str | None = None,
    *,
    on_epoch: Callable[[Epoch], bool | None] | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Vectors:
    """Train a model in this process, and return it.

    Args:
        texts: Strings, which are tokenized, or lists of tokens, which are taken as they are. They are read once, and
            need not fit in memory. Or a pandas, Polars or Arrow frame. Or files: a path, a folder, a glob, a URL, or
            a list of files. Missing texts are skipped and counted.
        kind: "sgns" (the default), "cbow", "fasttext", "glove", "svd" or "contrastive".
        on_epoch: Called with an `Epoch` after each one. If it returns True, training stops there.
        progress: Show progress bars. The default is to do so in a terminal or a notebook.
        settings: The keys of the model, of [vocab] and of [corpus], such as `dim`, `min_count`, `text_field` and
            `group_by`; `seed`, `threads`, `holdout` and `last_item`; and `tokenizer`, `phrases`, `bpe` and `evaluation`
            as dictionaries. `init_from` may be a `Vectors`, whose kind, dim and tokenizer are then the defaults.
            `features` may be {item: [feature, ...]}, or have a frame as its `input`.
    """
    with scratch_folder("train") as scratch, showing_bars(progress):
        folder = Location.of(scratch)
        try:
            return _train(texts, *run_table(kind, settings, folder), folder, on_epoch)
        except UserError as error:
            # The messages name a run file's keys, which are keywords here.
            said = _naming_memory(str(error), folder).replace(FRAME, "frame")
            error.args = (re.sub(r"(?<![\w./'])(?:corpus|vocab|models\.\w+)\.(?=[a-z_]+\b(?![./]\w))", "", said),)
            raise


def _naming_memory(text: str, folder: Location) -> str:
    return text.replace(f"{folder}/", "the ")


def _train(texts: Any, name: str, table: Record, folder: Location, on_epoch: Callable[[Epoch], Any] | None) -> Vectors:
    files = input_of(texts, table.get("corpus", {}), folder)
    settings, corpus = run_settings(table | ({"corpus": files} if files else {})), None
    if on_epoch is not None and not callable(on_epoch):
        raise UserError(f"on_epoch is a {type(on_epoch).__name__}. Pass one function, which takes the epoch.")
    if on_epoch and (not hasattr(settings.models[name], "epochs") or settings.models[name].needs_cluster):
        raise UserError("on_epoch cannot be used with svd, which has no epochs, nor with distributed training.")
    if files is None:
        memory = MemoryStage(
            Location.of(settings.out), texts, make_tokenizer(settings.tokenizer), settings.corpus.context
        )
        corpus = filtered(memory, settings.corpus)
    with Run(settings, LocalRunner(settings.threads), corpus=corpus) as run:
        candidate = run.plan.publishing[name].candidate
        trained, evaluated = candidate.trained, candidate.evaluated
        run.perform_all([source for stage in candidate.stages for source in stage.sources if source is not trained])
        # The model is returned as it lies in memory. `Vectors.save` makes a version of it.
        model = trained.fit(run.runner, on_epoch=on_epoch)
        manifest = model.manifest | {"scores": evaluated.scores(Vectors(model)) if evaluated else {}}
    return Vectors(replace(model, manifest=json.loads(_naming_memory(json.dumps(manifest), folder))))
