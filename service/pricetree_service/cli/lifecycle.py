"""The commands that look at the registry, or change it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadArchive, BadOption, listed
from pricetree_models.wording import amount, figure, percent
from pricetree_service.cli import render
from pricetree_service.cli.common import Json, NameArgument, RefArgument, actor, open_registry, writing
from pricetree_service.cli.terminal import report, table
from pricetree_service.refs import LIVE, Ref

if TYPE_CHECKING:
    from pricetree_service.registry.records import Move, VersionDetails

app = typer.Typer()

Alias = Annotated[str, typer.Option(metavar="A", help="The alias to move. A bare name serves `live`.")]
_TIME = "%Y-%m-%d %H:%M UTC"


@app.command("list")
def list_versions(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None, as_json: Json = False
) -> None:
    """List the stored versions."""
    versions = open_registry().versions
    found = versions.summaries(name)
    rows = (
        [
            f"{v.model}:{v.version}",
            ", ".join(v.aliases),
            "/".join(dict.fromkeys(v.algorithms.values())),
            v.rows,
            figure(v.error),
            percent(v.accuracy),
            v.currency,
            f"{v.created_at:{_TIME}}",
        ]
        for v in found
    )
    text = table(["version", "aliases", "algorithm", "rows", "error", "accuracy", "currency", "stored"], rows)
    models = [model for model in versions.models() if name in (None, model.name)]
    report({"models": models, "versions": found}, as_json, text or "The registry is empty. Try `pricetree demo`.")


@app.command()
def show(ref: RefArgument, as_json: Json = False) -> None:
    """Show a version's data, evaluation and provenance."""
    found = open_registry().versions.details(Ref.parse(ref))
    facts = "\n".join(f"{name}: {value}" for name, value in _facts(found).items() if value)
    parts = [
        f"{found.model}:{found.version}\n{facts}\nFields: {listed(found.features, 200)}",
        render.account(found.data),
        render.evaluation(found),
    ]
    if segments := found.evaluation.segments.get("room_type"):
        parts.append(render.scores(segments, baselines=False))
    parts += [
        f"Pruning of the {side} tree:\n{render.pruning(one)}"
        for side, one in found.evaluation.diagnostics.items()
        if one.pruning
    ]
    report(found, as_json, "\n\n".join(parts))


@app.command()
def compare(first: RefArgument, second: RefArgument, as_json: Json = False) -> None:
    """Set two versions side by side, and say whether the second could replace the first."""
    from pricetree_models.evaluate.gate import objections

    versions = open_registry().versions
    both = [versions.details(Ref.parse(ref)) for ref in (first, second)]
    names, facts, reasons = ([f"{one.model}:{one.version}" for one in both], list(map(_facts, both)), objections(*both))
    scores = {f"{name} full request": one.evaluation.overall for name, one in zip(names, both, strict=True)}
    shorts = {f"{name} short request": one.evaluation.short_request for name, one in zip(names, both, strict=True)}
    parts = [
        table(["", *names], ([name, facts[0][name], facts[1][name]] for name in facts[0])),
        render.scores(scores | shorts, baselines=False),
        " ".join(reasons) or f"Nothing speaks against {names[1]} replacing {names[0]}.",
    ]
    report({"versions": both, "objections": reasons}, as_json, "\n\n".join(parts))


def _facts(found: "VersionDetails") -> dict[str, str]:
    origin = found.provenance
    return {
        "Aliases": ", ".join(found.aliases),
        "Algorithms": ", ".join(f"{name} ({side})" for side, name in found.algorithms.items()),
        "Trained": f"{origin.trained_at:{_TIME}}, in {origin.seconds:g} s, with seed {origin.seed}",
        "Files": listed((source.name for source in found.data.files), 4),
        "Data hash": origin.data_hash[:16],
        "Median": "" if found.median is None else amount(found.median, found.currency),
    }


@app.command()
def promote(ref: RefArgument, alias: Alias = LIVE, as_json: Json = False) -> None:
    """Point an alias at a version. Running servers follow within two seconds."""
    registry = open_registry()
    if ":" not in ref and alias == LIVE:
        newest = registry.versions.summaries(ref)[-1].version
        raise BadOption(f"Name the version to promote. The newest is {ref}:{newest}.")
    _moved(registry.aliases.promote(Ref.parse(ref), alias, actor()), as_json)


@app.command()
def rollback(name: NameArgument, alias: Alias = LIVE, as_json: Json = False) -> None:
    """Go back to the version that was live before. Again goes further back."""
    _moved(open_registry().aliases.rollback(name, alias, actor()), as_json)


@app.command()
def unalias(ref: Annotated[str, typer.Argument(metavar="NAME:ALIAS")], as_json: Json = False) -> None:
    """Remove an alias. Removing NAME:live retires the model."""
    name, _, alias = ref.partition(":")
    _moved(open_registry().aliases.remove(name, alias, actor()), as_json)


def _moved(move: "Move", as_json: bool) -> None:
    now = f"is version {move.version}" if move.version else "is removed"
    was = f" It was version {move.previous}." if move.previous not in (None, move.version) else ""
    report(move, as_json, f"{move.model}:{move.alias} {now}.{was}")


@app.command()
def history(name: NameArgument, as_json: Json = False) -> None:
    """Show who moved which alias, and when."""
    moves = open_registry().aliases.history(name)
    rows = ([f"{m.moved_at:{_TIME}}", m.actor, m.action, m.alias, m.previous, m.version] for m in moves)
    report({"model": name, "history": moves}, as_json, table(["when", "who", "action", "alias", "from", "to"], rows))


@app.command()
def delete(ref: RefArgument, as_json: Json = False) -> None:
    """Delete a version that no alias points to. Its number is never used again."""
    number = open_registry().versions.delete(parsed := Ref.parse(ref))
    report({"model": parsed.name, "deleted": [number]}, as_json, f"Deleted {parsed.name}:{number}.")


@app.command()
def prune(
    name: NameArgument,
    keep: Annotated[int, typer.Option(min=0, help="How many of the newest to keep.")] = 5,
    as_json: Json = False,
) -> None:
    """Delete old versions, but none that an alias or a rollback needs."""
    gone = open_registry().versions.prune(name, keep)
    report(
        {"model": name, "deleted": gone},
        as_json,
        f"Deleted {listed(f'{name}:{number}' for number in gone) or 'nothing'}.",
    )


@app.command()
def export(ref: RefArgument, file: Path, as_json: Json = False) -> None:
    """Write a version to a file."""
    stored = open_registry().versions.fetch(parsed := Ref.parse(ref))
    with writing(file, binary=True) as out:
        out.write(stored.archive)
    answer = {"model": parsed.name, "version": stored.version, "checksum": stored.checksum}
    report(answer, as_json, f"Wrote {parsed.name}:{stored.version} to {file}.")


@app.command("import")
def import_version(
    file: Path,
    name: Annotated[str | None, typer.Option(help="By default, the name that it was trained under.")] = None,
    as_json: Json = False,
) -> None:
    """Check an exported version, and store it under the next number."""
    from pricetree_models.served import ServedModel
    from pricetree_models.store.archive import MAX_UNPACKED_BYTES, unpack

    if file.stat().st_size > MAX_UNPACKED_BYTES:
        raise BadArchive(f"{file} is over the limit of {MAX_UNPACKED_BYTES:,} bytes, so it is no Pricetree archive.")
    version = unpack(archive := file.read_bytes())
    try:
        ServedModel(version).warm()
    except Exception as error:
        raise BadArchive(f"The archive is damaged: it cannot price its own example ({error!r}).") from error
    name = name or version.card.name
    added = open_registry().versions.add(name, version.card, archive, actor())
    report({"model": name, "version": added.version, "live": added.live}, as_json, render.stored(name, added))
