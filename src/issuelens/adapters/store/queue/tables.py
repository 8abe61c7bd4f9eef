"""The ledger of jobs, and the nodes that run them."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text, false

from issuelens.adapters.store.columns import Moment, Prose, metadata

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("key", "series", "kind", "subject", "task", "state", "run_id")),
    Column("reason", Prose, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("not_before", Moment),
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("ticket", Text),  # the id of the only workflow that may run it; older ones do nothing
    Column("goes_first", Boolean, nullable=False, server_default=false()),
    Column("crashes", Integer, nullable=False, server_default="0"),
    Index("jobs_by_key", "key", "series"),
    Index("jobs_by_state", "state", "created_at"),
)
nodes = Table("nodes", metadata, Column("id", Text, primary_key=True), Column("alive_until", Moment, nullable=False))
