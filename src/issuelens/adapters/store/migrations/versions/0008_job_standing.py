"""Which jobs go first, and how often the process stopped during each."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("goes_first", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("crashes", sa.Integer, nullable=False, server_default="0"))
