"""Commands for whoever runs the farm."""

from functools import partial
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from farm_api.cli import options as o
from farm_api.cli.connection import connect
from farm_api.cli.exits import Exit

PANEL = "Running a farm"

app = typer.Typer()
command = partial(app.command, rich_help_panel=PANEL)
tokens = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)
app.add_typer(tokens, name="tokens", rich_help_panel=PANEL)

TokenName = Annotated[str, Argument(metavar="NAME", help="The token's name.")]


@command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 8000,
    dispatcher: Annotated[bool, Option(help="Also run the queue. Turn it off for an API replica.")] = True,
) -> None:
    """Run the farm behind its REST API and status page.

    The administrator's token is FARM_TOKEN, or else is made at first start and kept in FARM_HOME/token.
    """
    from farm.settings import load_settings
    from farm_api.rest.server import serve as run

    run(load_settings(), host, port, dispatcher)


@command("dispatcher")
def run_dispatcher() -> None:
    """Run the queue alone, beside `farm serve --no-dispatcher`.

    A second dispatcher stands by, and takes over when the first dies. SIGTERM drains it.
    """
    from farm_workers import embedded, logs

    from farm.settings import load_settings

    settings = load_settings()
    logs.configure(settings)
    embedded.dispatch_forever(settings)


@command()
def migrate() -> None:
    """Bring the database to this release's schema, and make the bucket if it is missing."""
    from farm.store.s3 import S3Store
    from farm_api.cli import output
    from farm_api.cli.connection import dataset_store, embedded_farm

    with embedded_farm() as farm:
        store = dataset_store(farm.settings.datasets_url)
        if isinstance(store, S3Store):
            store.ensure_bucket()
        store.check()
    output.say(f"The database is up to date, and {store.url} can be written.")


@command()
def doctor(
    only: Annotated[
        Literal["blender", "gpu", "database", "store", "ray", "dispatcher", "server"] | None,
        Option(help="Run just this check."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Check Blender, the GPU, the database, the store and Ray, and say how to mend each."""
    from farm.settings import load_settings
    from farm_api.cli import output
    from farm_api.doctor import examine

    findings = []
    for finding in examine(load_settings(), only):
        findings.append(finding)
        if not as_json:
            output.say(f"{finding.verdict:<6}  {finding.check:<10}  {finding.detail}")
            if finding.remedy:
                output.say(f"{'':<18}  {finding.remedy}")
    if as_json:
        output.print_json(findings)
    if any(finding.verdict == "failed" for finding in findings):
        raise typer.Exit(Exit.FAILED)


@tokens.command()
def create(
    name: TokenName,
    role: Annotated[
        Literal["read", "submit", "admin"], Option(help="submit may change only its own jobs.")
    ] = "submit",
    max_cost: o.MaxCost = None,
    max_kwh: o.MaxKwh = None,
    max_co2_kg: o.MaxCo2 = None,
    as_json: o.Json = False,
) -> None:
    """Make a token, and print its secret this once."""
    from farm_api.cli import output

    limits = o.build_budget(max_cost, max_kwh, max_co2_kg)
    with connect() as farm:
        token = farm.tokens.create(name, role, limits)
    return output.print_json(token) if as_json else output.say(token.secret)


@tokens.command("list")
def list_tokens(as_json: o.Json = False) -> None:
    """List the tokens, with their budgets and spending."""
    from farm_api.cli import output
    from farm_api.paging import every

    with connect() as farm:
        output.listing(
            every(farm.tokens.page),
            as_json,
            {
                "Name": lambda token: token.name,
                "Role": lambda token: token.role,
                "Spent": lambda token: output.spending(token.usage, token.usage.currency),
                "Budget": lambda token: ", ".join(f"{what} {most:g}" for what, most in token.budget if most),
                "Revoked": lambda token: output.moment(token.revoked_at),
            },
        )


@tokens.command()
def budget(
    name: TokenName,
    max_cost: o.MaxCost = None,
    max_kwh: o.MaxKwh = None,
    max_co2_kg: o.MaxCo2 = None,
    no_budget: Annotated[bool, Option("--no-budget", help="Lift the budget.")] = False,
    as_json: o.Json = False,
) -> None:
    """Replace the budget that a token's jobs share."""
    from farm_api.cli import output

    limits = o.build_budget(max_cost, max_kwh, max_co2_kg)
    if no_budget == bool(limits.model_fields_set):
        raise typer.BadParameter("Give either a limit or --no-budget.")
    with connect() as farm:
        token = farm.tokens.set_budget(name, limits)
    output.show(token, as_json, {token.name: "has no budget" if no_budget else "has a new budget"})


@tokens.command()
def revoke(name: TokenName, as_json: o.Json = False) -> None:
    """Revoke a token at once. Its jobs go on."""
    from farm_api.cli import output

    with connect() as farm:
        token = farm.tokens.revoke(name)
    output.show(token, as_json, {token.name: "revoked"})
