"""What a model can do in a sandbox, and the log from which it wakes."""

from issuelens.application.roles.hands.chat import HandsJob, hands_enabled

__all__ = ["HandsJob", "hands_enabled"]
