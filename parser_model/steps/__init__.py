"""The space of forms for one question, shared by the search and the parsers."""

from parser_model.steps.machine import Machine, Path, State
from parser_model.steps.step import OperandType, Step

__all__ = ["Machine", "OperandType", "Path", "State", "Step"]
