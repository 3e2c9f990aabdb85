"""The commands that analyse a stored version: rules and report."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pricetree_models.wording import percent
from pricetree_service.cli.arguments import Json, RefArgument
from pricetree_service.cli.output.files import atomic_write
from pricetree_service.cli.output.terminal import show, show_result
from pricetree_service.registry_access import open_version

app = typer.Typer()


@app.command()
def rules(
    ref: RefArgument,
    target: Annotated[
        Literal["price", "category"] | None, typer.Option(help="Which model. By default, the price.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the readable tree as IF-THEN rules."""
    name, version, served = open_version(ref)
    tree = served.outline(target)
    lines = [tree.caption, ""]
    for rule in tree.rules:
        lines.append(rule["text"])
        lines.append(f"    support {percent(rule['support'])}, confidence {percent(rule['confidence'])}")
    answer = {"model": name, "version": version, **tree.source, "rules": tree.rules}
    show_result(answer, as_json, "\n".join(lines))


@app.command("report")
def write_report(
    ref: RefArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="HTML", help="By default, NAME-VERSION.html.")
    ] = None,
) -> None:
    """Write a self-contained HTML report."""
    name, version, served = open_version(ref)
    from pricetree_service.pages.report import render_report

    output = output or Path(f"{name}-{version}.html")
    with atomic_write(output) as file:
        file.write(render_report(served, name, version))
    show(f"Wrote {output}.")
