"""Email and Teams through Logic Apps. Whoever has a trigger's address can use it, so it never leaves this module."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import httpx
import msgspec

from issuelens.adapters.http import CONNECTION_FAILED
from issuelens.domain.effects.messages import CHANNEL_SETTINGS, Channel
from issuelens.domain.errors import (
    IssueLensError,
    Misconfigured,
    OutcomeUnknown,
    RateLimited,
    Unauthenticated,
    Unreachable,
)
from issuelens.ports.notifier import Email, TeamsMessage

_TIMEOUT = httpx.Timeout(10, read=130)  # a workflow with a Response action may take two minutes to reach it


class LogicApps:
    def __init__(self, urls: Mapping[Channel, str]) -> None:
        self._urls = urls

    @property
    def channels(self) -> Collection[Channel]:
        return tuple(self._urls)

    async def send(self, message: Email | TeamsMessage) -> int:
        channel: Channel = "email" if isinstance(message, Email) else "teams"
        url, setting = httpx.URL(self._urls[channel]), CHANNEL_SETTINGS[channel]
        try:
            with _unlogged(url):
                async with (
                    httpx.AsyncClient(timeout=_TIMEOUT) as client,
                    client.stream("POST", url, json=msgspec.to_builtins(message)) as response,
                ):
                    status = response.status_code
        except CONNECTION_FAILED:
            raise Unreachable(f"The Logic App cannot be reached; check the network and {setting}.") from None
        except httpx.HTTPError:
            raise _in_doubt("did not answer", None) from None
        if not httpx.codes.is_success(status):
            raise _failure(status, setting)
        return status


def _failure(status: int, setting: str) -> IssueLensError:
    if status >= 500 or status == 408:
        return _in_doubt(f"answered HTTP {status}", status)
    if status == 429:
        return RateLimited("The Logic App is limiting the rate of requests; try again later.", http_status=status)
    kind = Unauthenticated if status in (401, 403) else Misconfigured
    return kind(f"The Logic App refused the message (HTTP {status}); check {setting}.", http_status=status)


def _in_doubt(what: str, status: int | None) -> OutcomeUnknown:
    return OutcomeUnknown(
        f"The Logic App {what}, so the message may have gone out; see its run history before sending it again.",
        http_status=status,
    )


@contextmanager
def _unlogged(url: httpx.URL) -> Iterator[None]:
    """httpx logs the address of every request."""

    def is_harmless(record: logging.LogRecord) -> bool:
        return str(url) not in record.getMessage()

    logger = logging.getLogger("httpx")
    logger.addFilter(is_harmless)
    try:
        yield
    finally:
        logger.removeFilter(is_harmless)
