"""The real application on the sample tracker, with no model, no network and no settings."""

from pathlib import Path
from tempfile import TemporaryDirectory

from issuelens.adapters.in_memory.sample import Sample, sample_tracker
from issuelens.adapters.store.database import Database
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings


def demo_container(sample: Sample | None = None, *, review: bool = False) -> Container:
    """Use it with `opened`, which removes all its state afterwards."""
    sample = sample or sample_tracker()
    settings = Settings(
        issuelens_review=review, issuelens_writes_per_minute=0, issuelens_repositories=sample.repository.info.name
    )
    container = Container(settings=settings)
    home = Path(container.cleanup().enter_context(TemporaryDirectory(prefix="issuelens-demo-")))
    database = Database()
    container.cleanup().callback(database.close)
    container.override_providers(home=home, database=database, tracker=sample.tracker)
    container.override_providers(model=None, embedder=None, wiki=None, images=None)
    return container
