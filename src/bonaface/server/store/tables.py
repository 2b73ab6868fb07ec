"""The tables. Times are Unix times in seconds. A change here needs a revision in `migrations/versions`."""

from sqlalchemy import (
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    types,
)


class Text(types.TypeDecorator[str]):
    """Any text. PostgreSQL refuses NUL, and SQLite's LIKE stops at it."""

    impl = types.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


def _part_of(owner: str, table: str) -> Column[str]:
    return Column(owner, Text, ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True)


metadata = MetaData()

settings = Table("settings", metadata, Column("retention_days", Double, nullable=False))

# Kept narrow, so that a search reads little. The result is one of a case's files.
cases = Table(
    "cases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("verb", Text, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("decided", Integer, nullable=False),
    Column("uploads", Text, nullable=False),
    Column("kept_until", Double, nullable=False),
    Column("reference", Text, nullable=False),
    Column("search_text", Text, nullable=False),
    Column("findings", Text, nullable=False),  # Names, each between spaces.
    Column("gravity", Double, nullable=False),
    Column("label", Text),  # This and the officer are those of the decision that stands.
    Column("officer", Text),
    Index("cases_by_age", "received_at"),
    Index("cases_by_state", "decided", "received_at", "id", "kept_until"),
    Index("cases_by_gravity", "decided", "gravity", "id"),
    Index("cases_by_end", "kept_until"),
)
files = Table(
    "files",
    metadata,
    _part_of("case", "cases"),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
viewers = Table(
    "viewers",
    metadata,
    _part_of("case", "cases"),
    Column("name", Text, primary_key=True),
    Column("until", Double, nullable=False),
)
# A decision outlives its case, but its note, which may speak of the person, does not.
decisions = Table(
    "decisions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("case", Text, nullable=False),
    Column("decided_at", Double, nullable=False),
    Column("label", Text, nullable=False),
    Column("kind", Text),
    Column("note", Text, nullable=False),
    Column("officer", Text, nullable=False),
    Column("replaces", Integer),
    Column("models", Text, nullable=False),
    Column("account", Text),
    Index("decisions_by_case", "case"),
    sqlite_autoincrement=True,
)
erasures = Table(
    "erasures",
    metadata,
    Column("case", Text, primary_key=True),
    Column("erased_at", Double, nullable=False),
    Column("account", Text),
)

# Of every secret, only a hash is kept.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("account", Text, ForeignKey("accounts.name", ondelete="CASCADE")),  # None for the access token.
    Column("expires_at", Double, nullable=False),
)
failed_sign_ins = Table(
    "failed_sign_ins",
    metadata,
    Column("name_digest", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("next_try_at", Double, nullable=False),
)
api_keys = Table(
    "api_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("rights", Text, nullable=False),
    Column("expires_at", Double),
    Column("revoked_at", Double),
)

challenges = Table(
    "challenges",
    metadata,
    Column("id", Text, primary_key=True),
    Column("challenge", Text, nullable=False),
    Column("issued_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
)
verifications = Table(
    "verifications",
    metadata,
    Column("id", Text, primary_key=True),
    Column("link_digest", Text, nullable=False, unique=True),
    Column(
        "version", Integer, nullable=False
    ),  # Rises with each change, so that no replica undoes another's.
    Column("due_at", Double),  # While it is open: when it next needs attention, if nobody calls.
    Column("closed_at", Double),
    Column("case", Text),
    Column("state", Text, nullable=False),
    Index("verifications_by_due", "due_at"),
    Index("verifications_by_end", "closed_at"),
    Index("verifications_by_case", "case"),
)
pictures = Table(
    "pictures",
    metadata,
    _part_of("verification", "verifications"),
    Column("kind", Text, primary_key=True),
    Column("time_s", Double, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("verification", Text, ForeignKey("verifications.id", ondelete="CASCADE"), nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double, nullable=False),
    Index("webhooks_by_due", "due_at"),
    Index("webhooks_by_verification", "verification"),
)
