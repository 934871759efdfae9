"""Assets, snapshots of their collections, and the jobs that hold those."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "assets",
        *_texts("collection", "id", "kind", "owner", "name", "summary", "credit", "licence"),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("collection", "id"),
    )
    op.create_index("assets_by_id", "assets", ["id"])
    op.create_table("snapshots", *_texts("digest", "document", "store"), sa.PrimaryKeyConstraint("digest"))
    op.create_table("holds", *_texts("job_id", "snapshot"), sa.PrimaryKeyConstraint("job_id"))
