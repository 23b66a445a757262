"""The types of request and response bodies that several modules of routes share."""

from typing import Any

from pydantic import BaseModel

type Json = dict[str, Any]


class QuestionRequest(BaseModel):
    question: str


class FormRequest(BaseModel):
    form: str
