"""The review command."""

from collections import Counter

import typer

from pricetree_models.wording import percent
from pricetree_service.cli.arguments import Columns, Decimal, Encoding, FileArgument, Ignore, Query, RefArgument
from pricetree_service.cli.file_answers import Coverage, answer_file, fetch
from pricetree_service.cli.input_files import read_options
from pricetree_service.cli.table_output import JsonLines, Output, output_format, refuse_to_overwrite_input
from pricetree_service.cli.terminal import say
from pricetree_service.file_arguments import locate

app = typer.Typer()


@app.command()
def review(
    ref: RefArgument,
    file: FileArgument,
    output: Output = None,
    coverage: Coverage = 0.8,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Hold a file's asking prices against the estimates: a verdict and its reasons for each listing, in order."""
    refuse_to_overwrite_input(file, output)
    file_format = output_format(output, as_json)
    version = fetch(ref)

    from pricetree_models.explain.review import require_price_model
    from pricetree_models.file_review import REVIEW_COLUMNS, BlockReviewer
    from pricetree_models.read.reader import open_reader
    from pricetree_models.score.table_writer import TableWriter

    require_price_model(version.card)
    writer = TableWriter(REVIEW_COLUMNS, file_format)
    options = read_options(encoding, decimal, column, ignore)
    location = locate(file, query, model=version.ref.name)
    with open_reader(location, version.card.fields, options, with_target=True) as reader:
        reviewer = BlockReviewer(version.archive, reader.conventions, coverage, writer)
        totals = answer_file(reader, reviewer, output, "Reviewing")
    totals.summarise("reviewed", version.ref)
    _say_findings(totals.counts, coverage)


def _say_findings(counts: Counter[str], coverage: float) -> None:
    """`counts` are by verdict, and by the message of each warning."""
    verdicts = {verdict: counts[verdict] for verdict in ("under", "fair", "over")}
    reviewed = sum(verdicts.values())
    if not reviewed:
        return
    shares = ", ".join(f"{count:,} {verdict} ({percent(count / reviewed)})" for verdict, count in verdicts.items())
    say(f"Against the {100 * coverage:g}% range: {shares}. In a whole market, {100 * coverage:g}% are fair.")
    for message, count in counts.items():
        if message not in verdicts:
            say(f"{message} This bears on {count:,} of them.")
