from tests.rigs.worker import model, replies  # noqa: F401
