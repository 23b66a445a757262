"""Typed programs, their fields, and the relations that they denote."""
