"""The T5 parser."""
