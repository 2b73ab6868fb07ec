"""The review queue, as version 1 wrote it."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, Text, inspect

revision = "1"
down_revision = None


def upgrade() -> None:
    if inspect(op.get_bind()).has_table("cases") and op.get_bind().dialect.name == "sqlite":
        return  # Version 1 made its tables without Alembic.
    op.create_table("settings", Column("retention_days", Double, nullable=False))
    op.execute("INSERT INTO settings VALUES (30)")
    op.create_table(
        "cases",
        Column("id", Text, primary_key=True),
        Column("received_at", Double, nullable=False),
        Column("decided", Integer, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("verb", "result", "uploads")),
    )
    op.create_index("cases_by_age", "cases", ["received_at"])
    op.create_index("cases_by_state", "cases", ["decided", "received_at"])
    op.create_table(
        "files",
        Column("case", Text, ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "decisions",
        Column("number", Integer, primary_key=True),
        Column("decided_at", Double, nullable=False),
        Column("kind", Text),
        Column("replaces", Integer),
        *(Column(name, Text, nullable=False) for name in ("case", "label", "note", "officer", "models")),
        sqlite_autoincrement=True,
    )
    op.create_index("decisions_by_case", "decisions", ["case"])
