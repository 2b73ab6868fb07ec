"""`bonaface accounts`, `keys` and `queue`: looking after the service's store, also while it runs."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bonaface.cli.serve import DatabaseUrl, require_server
from bonaface.errors import UsageError
from bonaface.server.rights import Right, Role

if TYPE_CHECKING:
    from bonaface.server.store.accounts import Accounts

accounts = typer.Typer(help="Manage the accounts with which officers sign in.", no_args_is_help=True)
keys = typer.Typer(help="Manage the API keys of the programs that call the service.", no_args_is_help=True)
queues = typer.Typer(help="Take a review queue to PostgreSQL.", no_args_is_help=True)

Queue = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder that 'serve --queue' is given.")]


def register(app: typer.Typer) -> None:
    app.add_typer(accounts, name="accounts")
    app.add_typer(keys, name="keys")
    app.add_typer(queues, name="queue")


@accounts.command("add")
def add_account(
    name: str, role: Role = Role.OFFICER, queue: Queue = None, database: DatabaseUrl = None
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    with _opened(queue, database, create=True) as store:
        store.add(name, role, _new_password())


@accounts.command("password")
def set_password(name: str, queue: Queue = None, database: DatabaseUrl = None) -> None:
    """Give an account a new password, and sign it out everywhere."""
    with _opened(queue, database) as store:
        store.change(name, password=_new_password())


@accounts.command("role")
def set_role(name: str, role: Role, queue: Queue = None, database: DatabaseUrl = None) -> None:
    """Give an account another role."""
    with _opened(queue, database) as store:
        store.change(name, role=role)


@accounts.command("remove")
def remove_account(name: str, queue: Queue = None, database: DatabaseUrl = None) -> None:
    """Remove an account and sign it out. Its decisions keep its name."""
    with _opened(queue, database) as store:
        store.remove(name)


@accounts.command("list")
def list_accounts(queue: Queue = None, database: DatabaseUrl = None) -> None:
    """Show the accounts and their roles."""
    with _opened(queue, database) as store:
        _show(("Account", "Role"), [(name, role.value) for name, role in store.roles().items()])


@keys.command("add")
def add_key(
    name: str,
    allow: Annotated[list[Right], typer.Option(help="A right of the key. Repeat it for several.")],
    days: Annotated[float | None, typer.Option(help="Let the key expire after this long.")] = None,
    queue: Queue = None,
    database: DatabaseUrl = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    if days is not None and not (math.isfinite(days) and 0 < days <= 36500):
        raise UsageError("--days needs a value above 0, up to 36500.")
    with _opened(queue, database, create=True) as store:
        typer.echo(store.add_key(name, allow, days=days))


@keys.command("revoke")
def revoke_key(name: str, queue: Queue = None, database: DatabaseUrl = None) -> None:
    """Stop a key from working, at once."""
    with _opened(queue, database) as store:
        store.revoke_key(name)


@keys.command("list")
def list_keys(queue: Queue = None, database: DatabaseUrl = None) -> None:
    """Show the keys' names, rights and ends."""
    with _opened(queue, database) as store:
        stored = store.keys()
    rows = [(key["name"], key["rights"], _day(key["expires_at"]), _day(key["revoked_at"])) for key in stored]
    _show(("Key", "Rights", "Expires", "Revoked"), rows)


@queues.command("copy")
def copy_queue(queue: Annotated[Path, typer.Argument(metavar="DIR")], database: DatabaseUrl = None) -> None:
    """Copy all that a queue's folder holds to a new database. Stop the service first."""
    require_server()
    from bonaface.server.store.database import copy, open_database

    if not database:
        raise UsageError("Say where to copy it, with --database URL.")
    with (
        closing(open_database(queue, create=False)) as source,
        closing(open_database(url=database)) as target,
    ):
        copy(source, target)
    typer.echo(f"Copied. {queue} still holds the faces: delete it once the new store is in use.", err=True)


@contextmanager
def _opened(queue: Path | None, url: str | None, *, create: bool = False) -> Iterator[Accounts]:
    require_server()
    from bonaface.server.store.accounts import Accounts
    from bonaface.server.store.database import open_database

    if not (queue or url):
        raise UsageError("Name the service's store, with --queue DIR or --database URL.")
    with closing(open_database(queue, url, create=create)) as database:
        yield Accounts(database)


def _new_password() -> str:
    """It is never an argument, since other users can read a command line."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _day(time: float | None) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC" if time else ""


def _show(headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    for row in (headings, *rows):
        typer.echo("\t".join(row))
