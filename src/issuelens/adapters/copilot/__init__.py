"""The model, through the Copilot SDK. The SDK is slow to import, so only `runtime` and its helpers do, on demand."""
