"""The comments of mirrored issues, and the pull requests that say they fix one."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("mirrored_issues", sa.Column("remarks", sa.Text))
    op.create_table(
        "mirrored_fixes",
        sa.Column("mirror", sa.Text, sa.ForeignKey("mirrors.key", ondelete="CASCADE"), primary_key=True),
        *(sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in ("pull", "number")),
        sa.Column("fix", sa.Text, nullable=False),
    )
