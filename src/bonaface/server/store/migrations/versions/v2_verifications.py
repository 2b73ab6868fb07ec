"""Cases that can be searched, accounts, verifications and webhooks."""

import json
from typing import Any

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, Text, text

from bonaface.server.cases import index_of

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _index_the_cases()
    op.add_column("decisions", Column("account", Text))
    op.create_table("viewers", _part_of("case"), _key("name"), *_needed(Double, "until"))
    op.create_table("erasures", _key("case"), *_needed(Double, "erased_at"), Column("account", Text))
    op.create_table("accounts", _key("name"), *_needed(Text, "role", "password_hash"))
    op.create_table(
        "sessions",
        _key("digest"),
        Column("account", Text, ForeignKey("accounts.name", ondelete="CASCADE")),
        *_needed(Double, "expires_at"),
    )
    op.create_table(
        "failed_sign_ins", _key("name_digest"), *_needed(Integer, "failures"), *_needed(Double, "next_try_at")
    )
    op.create_table(
        "api_keys",
        _key("name"),
        *_needed(Text, "digest", unique=True),
        *_needed(Text, "rights"),
        Column("expires_at", Double),
        Column("revoked_at", Double),
    )
    op.create_table(
        "challenges", _key("id"), *_needed(Text, "challenge"), *_needed(Double, "issued_at", "expires_at")
    )
    op.create_table(
        "verifications",
        _key("id"),
        *_needed(Text, "link_digest", unique=True),
        *_needed(Integer, "version"),
        Column("due_at", Double),
        Column("closed_at", Double),
        Column("case", Text),
        *_needed(Text, "state"),
    )
    op.create_table(
        "pictures",
        _part_of("verification"),
        _key("kind"),
        Column("time_s", Double, primary_key=True),
        *_needed(LargeBinary, "content"),
    )
    op.create_table(
        "webhooks",
        _key("id"),
        Column("verification", Text, ForeignKey("verifications.id", ondelete="CASCADE"), nullable=False),
        *_needed(Text, "body"),
        *_needed(Integer, "attempts"),
        *_needed(Double, "due_at"),
    )
    op.create_index("verifications_by_due", "verifications", ["due_at"])
    op.create_index("verifications_by_end", "verifications", ["closed_at"])
    op.create_index("verifications_by_case", "verifications", ["case"])
    op.create_index("webhooks_by_due", "webhooks", ["due_at"])
    op.create_index("webhooks_by_verification", "webhooks", ["verification"])


def _index_the_cases() -> None:
    """Move each result to its case's files, and fill the columns that searches and filters read."""
    added = {
        "kept_until": Double,
        "gravity": Double,
        "reference": Text,
        "search_text": Text,
        "findings": Text,
    }
    for name, kind in (added | {"label": Text, "officer": Text}).items():
        op.add_column("cases", Column(name, kind))
    if op.get_bind().dialect.name == "sqlite":  # Elsewhere there were no cases before this revision.
        op.execute("DROP TRIGGER IF EXISTS erase_notes")
        op.execute("INSERT INTO files SELECT id, 'result', CAST(result AS BLOB) FROM cases")
        op.execute("PRAGMA user_version = 2")  # Version 1 must refuse the file from now on.
    op.execute(
        "UPDATE cases SET reference = '', kept_until = received_at + 86400 * "
        "(SELECT retention_days FROM settings), (label, officer) = "
        '(SELECT label, officer FROM decisions WHERE "case" = cases.id ORDER BY number DESC LIMIT 1)'
    )
    fill = (
        "UPDATE cases SET search_text = :search_text, findings = :findings, gravity = :gravity WHERE id = :id"
    )
    stored = op.get_bind().execute(text("SELECT id, result, uploads FROM cases"))
    if indexed := [{"id": case} | _index(case, result, uploads) for case, result, uploads in stored]:
        op.get_bind().execute(text(fill), indexed)
    op.drop_index("cases_by_state")
    with op.batch_alter_table("cases") as cases:
        cases.drop_column("result")
        for name in added:
            cases.alter_column(name, nullable=False)
    op.create_index("cases_by_state", "cases", ["decided", "received_at", "id", "kept_until"])
    op.create_index("cases_by_gravity", "cases", ["decided", "gravity", "id"])
    op.create_index("cases_by_end", "cases", ["kept_until"])


def _index(case: str, result: str, uploads: str) -> dict[str, Any]:
    try:
        return index_of(case, json.loads(result), json.loads(uploads), "")
    except ValueError, TypeError, AttributeError, KeyError:  # A damaged case moves as it is.
        return index_of(case, {}, {}, "")


def _key(name: str) -> Column[str]:
    return Column(name, Text, primary_key=True)


def _part_of(owner: str) -> Column[str]:
    return Column(owner, Text, ForeignKey(f"{owner}s.id", ondelete="CASCADE"), primary_key=True)


def _needed(kind: Any, *names: str, unique: bool = False) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, unique=unique) for name in names]
