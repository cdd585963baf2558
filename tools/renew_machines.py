"""Renew the machine tables from the clouds' own listings, saved as JSON."""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import click

from tools.machine_listings import CLOUDS, Cells, Cloud

_TABLES = Path(__file__).parent.parent / "webhook" / "machines"


def read_listing(file: Path) -> tuple[Cloud, list[Cells]]:
    try:
        data = json.loads(file.read_bytes())
        entries = data["InstanceTypes"] if isinstance(data, dict) else data
        cloud = next(cloud for key, cloud in CLOUDS.items() if key in entries[0])
        return cloud, [cells for cells in map(cloud.cells, entries) if cells]
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration) as error:
        commands = ", ".join(f"`{cloud.command}`" for cloud in CLOUDS.values())
        message = f"{file} is not the JSON of one of {commands}: {error!r}"
        raise click.ClickException(message) from None


def _first_line(old: str, cloud: Cloud) -> str:
    # The earlier sources stay, because the rows that came from them do.
    sources = old.rpartition(". Date: ")[0]
    if cloud.command not in sources:
        sources += f"; `{cloud.command}`"
    return f"{sources}. Date: {datetime.now(UTC):%Y-%m}.\n"


def renew(table: Path, cloud: Cloud, listed: list[Cells]) -> str:
    first, header, *lines = table.read_text(encoding="utf-8").splitlines()
    columns = header.split(",")
    key = columns[0]
    before = {row[key]: row for row in csv.DictReader(lines, columns)}
    rows = dict(before)
    for cells in listed:
        given = {column: str(value) for column, value in cells.items() if value is not None}
        name = given[key]
        rows[name] = {**(rows.get(name) or cloud.defaults(name)), **given}
    with table.open("w", encoding="utf-8", newline="") as out:
        out.write(_first_line(first, cloud))
        writer = csv.DictWriter(out, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows.values())
    changed = sum(rows[name] != row for name, row in before.items())
    return f"{table.name}: {len(rows) - len(before)} added, {changed} changed"


@click.command(help=__doc__)
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--tables",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=_TABLES,
    help="The folder of the tables.",
)
def main(files: tuple[Path, ...], tables: Path) -> None:
    # All are read first, so that a bad file leaves every table as it was.
    for cloud, listed in [read_listing(file) for file in files]:
        click.echo(renew(tables / cloud.table, cloud, listed))


if __name__ == "__main__":
    main()
