"""Sessions of the pages that were ended by signing out."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "sign_outs", sa.Column("session", sa.Text, primary_key=True), sa.Column("until", sa.DateTime, nullable=False)
    )
