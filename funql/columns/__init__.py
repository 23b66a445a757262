"""Typed, dictionary-coded columns and their views."""

from funql.columns.cells import Cells
from funql.columns.column import Column, Conventions
from funql.columns.named_views import VIEWS, find_unparsed_cell, get_view, get_view_kind
from funql.columns.view import Indices, Kind, Mask, UnrankedView, View

__all__ = [
    "VIEWS",
    "Cells",
    "Column",
    "Conventions",
    "Indices",
    "Kind",
    "Mask",
    "UnrankedView",
    "View",
    "find_unparsed_cell",
    "get_view",
    "get_view_kind",
]
