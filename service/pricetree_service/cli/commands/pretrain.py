"""The pretrain command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadOption, CannotTrain, listed
from pricetree_service.cli.arguments import Columns, Decimal, Encoding, Ignore, Json, Query, read_files, read_options
from pricetree_service.cli.output.files import atomic_write
from pricetree_service.cli.output.progress import progress
from pricetree_service.cli.output.terminal import say, show_result
from pricetree_service.file_arguments import locate_all, path_behind

if TYPE_CHECKING:
    from pricetree_models.fit.prior.source_market import Market
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.read.read_report import Source

app = typer.Typer()


@app.command()
def pretrain(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="One market each, in any currency.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PRIOR", help="The file to write.")],
    per: Annotated[str | None, typer.Option(metavar="COLUMN", help="Each value of it is a market of its own.")] = None,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Fit a prior on several markets, for `train --prior`."""
    if output.resolve() in [path_behind(file).resolve() for file in files]:
        raise BadOption(f"--output {output} is one of the input files. Choose another name.")
    options = read_options(encoding, decimal, column, ignore)

    from pricetree_models.fit.prior.pretrain import pretrain
    from pricetree_models.fit.prior.vocabulary import CommonWords
    from pricetree_models.read.training_set import DatasetSpec
    from pricetree_models.store.prior_file import pack_prior

    with atomic_write(output, binary=True) as file:  # Opened first, so that a wrong path fails before the work.
        markets = []
        words = CommonWords()
        sources: list[Source] = []
        for location in locate_all(files, query):
            dataset = read_files([location], DatasetSpec(per=per, with_activity=True), options)
            [source] = dataset.report.files
            markets += _markets_in(dataset, _market_name(source, sources), per)
            sources.append(source)
            words.count(location, dataset.schema, options)
        with progress() as advance:
            prior = pretrain(output.stem, markets, words, advance)
        file.write(pack_prior(prior))

    summary = {"prior": prior.name, "markets": prior.markets, "listings": prior.listings}
    text = f"Wrote {output}, from {prior.listings:,} listings in {listed(prior.markets, len(markets))}."
    show_result(summary, as_json, text)


def _market_name(source: "Source", earlier: list["Source"]) -> str:
    """The file's name, with a number from its second use on: Inside Airbnb calls every city's file `listings`."""
    for other in earlier:
        if other.sha256 == source.sha256:
            raise BadOption(f"{source.name} holds the same as {other.name}. Give each market once.")
    name = source.name.partition(".")[0]
    same_named = [other for other in earlier if other.name.partition(".")[0] == name]
    return f"{name} ({len(same_named) + 1})" if same_named else name


def _markets_in(dataset: "Dataset", file_name: str, per: str | None) -> list["Market"]:
    """A market that is too small to learn from is left out, and named."""
    from pricetree_models.fit.per_market import split_markets
    from pricetree_models.fit.prior.source_market import Market

    datasets = split_markets(dataset, file_name, per)[0] if per else {file_name: dataset}
    markets = []
    for name, rows in datasets.items():
        try:
            markets.append(Market.of(name, rows))
        except CannotTrain as error:
            say(f"Left out {name}. {error}")
    return markets
