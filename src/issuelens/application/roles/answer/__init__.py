"""The answer role: any question that no other role takes. It only reads."""

from issuelens.application.roles.answer.job import AnswerJob

__all__ = ["AnswerJob"]
