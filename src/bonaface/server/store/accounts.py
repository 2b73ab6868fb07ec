"""Officers' accounts and sessions, and programs' API keys."""

import math
import re
import secrets
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from sqlalchemy import Connection, RowMapping, select

from bonaface.errors import BonafaceError, UsageError
from bonaface.server.rights import TOKEN_HOLDER, Caller, Right, Role
from bonaface.server.store.database import Database, digest
from bonaface.server.store.tables import accounts, api_keys, failed_sign_ins, sessions

SESSION_S = 12 * 3600
SHORTEST_PASSWORD = 12
FREE_FAILURES = 3
LONGEST_WAIT_S = 300

_KEY_PREFIX = "bonaface_"
_FAILURES_FORGOTTEN_S = 86400
_hasher = PasswordHasher()
_hashing = threading.BoundedSemaphore(2)  # Each hash takes 64 MB.


class TooSoonError(BonafaceError):
    def __init__(self, wait_s: float) -> None:
        self.wait_s = math.ceil(wait_s)
        super().__init__(f"Too many tries have failed. Wait {self.wait_s} seconds.")


class Accounts:
    """A change takes effect at once, in every replica. A wrong name or password raises `UsageError`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, role: Role, password: str) -> None:
        row = {"name": _checked_name(name), "role": role, "password_hash": _hash(password)}
        with self._database.transaction() as connection:
            if connection.execute(accounts.select().where(accounts.c.name == row["name"])).first():
                raise UsageError(f"There already is an account '{name}'.")
            connection.execute(accounts.insert(), row)

    def change(self, name: str, *, role: Role | None = None, password: str | None = None) -> None:
        """A new password also ends the account's sessions, and its wait after failed tries."""
        name = _folded(name)
        values = {"role": role} if password is None else {"password_hash": _hash(password)}
        with self._database.transaction() as connection:
            if not connection.execute(accounts.update().where(accounts.c.name == name), values).rowcount:
                raise UsageError(f"There is no account '{name}'.")
            if password is not None:
                connection.execute(sessions.delete().where(sessions.c.account == name))
                _forget_failures(connection, name)

    def remove(self, name: str) -> None:
        """Its decisions keep its name."""
        with self._database.transaction() as connection:
            if not connection.execute(accounts.delete().where(accounts.c.name == _folded(name))).rowcount:
                raise UsageError(f"There is no account '{name}'.")

    def roles(self) -> dict[str, Role]:
        with self._database.reading() as connection:
            rows = connection.execute(accounts.select().order_by(accounts.c.name))
            return {row.name: Role(row.role) for row in rows}

    def sign_in(self, name: str, password: str) -> str | None:
        """Return a new session's secret, or None. Raises `TooSoonError` during the wait after a failure.

        A name without an account takes as long, and is slowed alike.
        """
        name = _folded(name)
        stored = select(accounts.c.password_hash).where(accounts.c.name == name)
        with self._database.transaction() as connection:
            self._count_failure(connection, name)  # Beforehand, so that tries in parallel count too.
            known = connection.execute(stored).scalar()
        if not _verify(known, password):
            return None
        with self._database.transaction() as connection:
            if connection.execute(stored.with_for_update()).scalar() != known:
                return None
            _forget_failures(connection, name)
            return self._begin_session(connection, name, "")

    def sign_in_with_token(self, token: str) -> str:
        """Return the secret of a session that lasts only while the service has this access token."""
        with self._database.transaction() as connection:
            return self._begin_session(connection, None, token)

    def sign_out(self, secret: str, token: str | None) -> None:
        with self._database.transaction() as connection:
            connection.execute(sessions.delete().where(sessions.c.digest.in_(_digests(secret, token))))

    def session(self, secret: str, token: str | None) -> Caller | None:
        query = select(accounts.c.name, accounts.c.role).select_from(sessions.outerjoin(accounts))
        is_it = sessions.c.digest.in_(_digests(secret, token))
        with self._database.reading() as connection:
            row = connection.execute(
                query.where(is_it, sessions.c.expires_at > self._database.clock())
            ).first()
        if row and row.name:
            return Caller(row.name, Role(row.role).rights, Role(row.role))
        return TOKEN_HOLDER if row else None

    def add_key(self, name: str, rights: Iterable[Right], *, days: float | None = None) -> str:
        """Return the new key. It cannot be shown again."""
        name, key = _checked_name(name), _KEY_PREFIX + secrets.token_urlsafe()
        expires_at = None if days is None else self._database.clock() + days * 86400
        row = {"name": name, "digest": digest(key), "rights": " ".join(sorted(set(rights)))}
        with self._database.transaction() as connection:
            if connection.execute(api_keys.select().where(api_keys.c.name == name)).first():
                raise UsageError(f"There already is a key '{name}'. A name stays taken for the audit trail.")
            connection.execute(api_keys.insert(), row | {"expires_at": expires_at})
        return key

    def revoke_key(self, name: str) -> None:
        revoke = api_keys.update().where(api_keys.c.name == _folded(name))
        with self._database.transaction() as connection:
            if not connection.execute(revoke, {"revoked_at": self._database.clock()}).rowcount:
                raise UsageError(f"There is no key '{name}'.")

    def keys(self) -> Sequence[RowMapping]:
        with self._database.reading() as connection:
            return connection.execute(api_keys.select().order_by(api_keys.c.name)).mappings().all()

    def key_holder(self, key: str) -> Caller | None:
        if not key.startswith(_KEY_PREFIX):
            return None
        with self._database.reading() as connection:
            row = connection.execute(api_keys.select().where(api_keys.c.digest == digest(key))).first()
        if not row or row.revoked_at or (row.expires_at or math.inf) <= self._database.clock():
            return None
        return Caller(f"key:{row.name}", frozenset(map(Right, row.rights.split())))

    def purge(self) -> None:
        now = self._database.clock()
        with self._database.transaction() as connection:
            connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
            stale = failed_sign_ins.c.next_try_at <= now - _FAILURES_FORGOTTEN_S
            connection.execute(failed_sign_ins.delete().where(stale))

    def _count_failure(self, connection: Connection, name: str) -> None:
        """The name is hashed: people type their password there by mistake."""
        now, is_it = self._database.clock(), failed_sign_ins.c.name_digest == digest(name)
        first = {"name_digest": digest(name), "failures": 0, "next_try_at": 0}
        connection.execute(self._database.insert_if_new(failed_sign_ins), first)
        row = connection.execute(failed_sign_ins.select().where(is_it).with_for_update()).first()
        if row is None:  # A sign-in under this name has just succeeded.
            return
        if row.next_try_at > now:
            raise TooSoonError(row.next_try_at - now)
        beyond = row.failures + 1 - FREE_FAILURES
        wait_s = min(5 * 2 ** min(beyond, 16), LONGEST_WAIT_S) if beyond >= 0 else -1
        counted = {"failures": row.failures + 1, "next_try_at": now + wait_s}
        connection.execute(failed_sign_ins.update().where(is_it), counted)

    def _begin_session(self, connection: Connection, account: str | None, token: str) -> str:
        secret, end = secrets.token_urlsafe(), self._database.clock() + SESSION_S
        connection.execute(
            sessions.insert(), {"digest": _digest(secret, token), "account": account, "expires_at": end}
        )
        return secret


def _digest(secret: str, token: str) -> str:
    return digest(digest(secret) + token)


def _digests(secret: str, token: str | None) -> list[str]:
    """What a session is stored under: an account's, or the token's."""
    return [_digest(secret, ""), _digest(secret, token or "")]


def _forget_failures(connection: Connection, name: str) -> None:
    connection.execute(failed_sign_ins.delete().where(failed_sign_ins.c.name_digest == digest(name)))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,99}", _folded(name)) or _folded(name) == TOKEN_HOLDER.account:
        raise UsageError("A name has up to 100 letters, digits and . @ _ -, and is not 'token'.")
    return _folded(name)


def _hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= 256:
        raise UsageError(f"A password needs {SHORTEST_PASSWORD} to 256 characters.")
    return _hasher.hash(_as_typed_anywhere(password))


def _verify(known: str | None, password: str) -> bool:
    with _hashing, suppress(InvalidHashError, VerificationError):
        if known:
            return _hasher.verify(known, _as_typed_anywhere(password))
        _hasher.hash(password)
    return False


def _as_typed_anywhere(password: str) -> bytes:
    """Keyboards differ in how they encode an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
