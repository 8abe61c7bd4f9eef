from issuelens.domain.effects.messages import CHANNEL_SETTINGS
from issuelens.domain.text.urls import checked_url
from issuelens.entrypoints.settings import Settings
from issuelens.entrypoints.wiring.model import Tokens
from issuelens.ports.notifier import Notifier
from issuelens.ports.toolbox import Toolbox


def make_notifier(settings: Settings) -> Notifier | None:
    urls = {
        channel: checked_url(name, url)
        for channel, name in CHANNEL_SETTINGS.items()
        if (url := getattr(settings, name.lower()))
    }
    if not urls:
        return None
    from issuelens.adapters.azure.logic_apps import LogicApps

    return LogicApps(urls)


def make_toolbox(settings: Settings, foundry_tokens: Tokens) -> Toolbox | None:
    if not settings.toolbox_endpoint:
        return None
    from issuelens.adapters.azure.toolbox import FoundryToolbox

    return FoundryToolbox(checked_url("TOOLBOX_ENDPOINT", settings.toolbox_endpoint), foundry_tokens)
