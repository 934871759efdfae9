"""The `farm` command. Each command imports what it needs when it runs, so that `farm --help` is quick."""

import io
import sys

import typer

from farm_api.cli import admin, assets, datasets, jobs, learning, reports, specs, tracking
from farm_api.cli.exits import Commands

app = typer.Typer(
    name="farm",
    cls=Commands,
    help="Render labelled datasets of synthetic faces. Commands talk to the server at FARM_URL, "
    "or else work on the embedded farm under FARM_HOME.",
    no_args_is_help=True,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (datasets, specs, jobs, reports, assets, learning, tracking, admin):
    app.add_typer(group.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"facefarm {version('facefarm')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Show the version."),
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name need not fit the locale.
    app(prog_name="farm")
