from issuelens.adapters.store.allowances import SqlAllowances
from issuelens.adapters.store.database import Database
from issuelens.domain.events.caps import Cap, Caps
from issuelens.entrypoints.settings import Settings
from issuelens.ports.caps import Allowances


def make_allowances(settings: Settings, database: Database) -> Allowances:
    per_repository = Caps(
        Cap(settings.issuelens_daily_runs_per_repository, "ISSUELENS_DAILY_RUNS_PER_REPOSITORY"),
        Cap(settings.issuelens_daily_tokens_per_repository, "ISSUELENS_DAILY_TOKENS_PER_REPOSITORY"),
    )
    per_author = Caps(
        Cap(settings.issuelens_daily_runs_per_author, "ISSUELENS_DAILY_RUNS_PER_AUTHOR"),
        Cap(settings.issuelens_daily_tokens_per_author, "ISSUELENS_DAILY_TOKENS_PER_AUTHOR"),
    )
    return SqlAllowances(database, per_repository, per_author)
