"""The single-table T5 parser."""
