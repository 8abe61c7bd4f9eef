from tests.rigs.worker import desk, fail, model, replies  # noqa: F401
