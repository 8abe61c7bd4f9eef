"""The model, through the Copilot SDK. The SDK is slow to import, so only `runtime` and its helpers do, on demand."""

from issuelens.adapters.copilot.model import CopilotModel
from issuelens.adapters.model.providers import Provider

__all__ = ["CopilotModel", "Provider"]
