"""`wv predict`."""

from typing import Annotated

from cyclopts import Parameter

from pipelines.cli.wv_embed import TableFlags
from pipelines.cli.wv_queries import Count
from pipelines.console import print_json, print_result, print_table
from wvcore.core import Location, UserError, read_words


def predict(
    model: str,
    /,
    *items: str,
    k: Count = 10,
    among: str | None = None,
    repeats: bool = False,
    integers: bool = False,
    input: Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)] = None,
    to: str | None = None,
    group_by: str | None = None,
    order_by: str | None = None,
    time_format: str | None = None,
    column: str = "next",
    table: TableFlags | None = None,
    master: str | None = None,
    json: bool = False,
) -> None:
    """Show what comes next after ITEM..., oldest first. With --input, write that for a table of histories, with Spark.

    Args:
        model: OUT/models/NAME or a version folder.
        items: One history.
        k: How many items to give.
        among: A UTF-8 file of the items that may be given, one a line. Not with --input.
        repeats: Also give the history's own items.
        integers: Give the ids as integers, in JSON and in Parquet.
        input: Tables with a list of items in each row, or with a row for each event.
        to: With --input: the folder to write.
        group_by: For a table of events: the column that says whose each is.
        order_by: With --group-by: the column of times or numbers that puts them in order.
        time_format: How those times are written, as for strptime, unless in ISO 8601.
        column: With --input: the new column's name.
        master: With --input: a Spark master (default: local mode).
        json: Print JSON.
    """
    if input and to and not (items or among):
        from jobs.predict_items import predict_items

        events = {"group_by": group_by, "order_by": order_by, "time_format": time_format}
        options = {"k": k, "repeats": repeats, "integers": integers, "column": column}
        written = predict_items(model, input, to, master, **(table or TableFlags()).chosen(), **events, **options)
        print_result(written, json, f"{written['path']}: {written['rows']:,} rows")
        return
    if input or to or group_by or order_by or table or master or not items:
        raise UserError("Write either `wv predict MODEL ITEM...` or `wv predict MODEL --input TABLE --to FOLDER`.")
    from wvcore.vectors import load

    vectors, candidates = load(model), read_words(Location.of(among)) if among else None
    found = (vectors.as_integers() if integers else vectors).predict(items, k, among=candidates, repeats=repeats)
    if json:
        print_json([{"item": item, "score": round(score, 6)} for item, score in found])
    else:
        print_table(found)
