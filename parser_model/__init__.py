"""Plain-English questions to FunQL forms, and so to answers."""

import os

from funql import Glossary, GlossaryError
from parser_model.answering import ask, ask_many
from parser_model.answers import Answer, Outcome
from parser_model.linking.question import QuestionError
from parser_model.model_directory import ModelError

# onnxruntime reads this on import, which no line above causes. Without it, it uploads events and writes a device id.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Answer", "Glossary", "GlossaryError", "ModelError", "Outcome", "QuestionError", "ask", "ask_many"]
