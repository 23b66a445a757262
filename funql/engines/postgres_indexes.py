"""Finds the stored spellings of a text through a PostgreSQL index whose order is that of code points."""

from collections.abc import Callable
from dataclasses import dataclass

TEXT_INDEXES = """
SELECT n.nspname, c.relname, a.attname, o.opcname LIKE '%pattern_ops', k.collname
FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[0]
    JOIN pg_opclass o ON o.oid = i.indclass[0] JOIN pg_am m ON m.oid = o.opcmethod
    JOIN pg_collation k ON k.oid = i.indcollation[0] JOIN pg_database d ON d.datname = current_database()
WHERE i.indisvalid AND i.indpred IS NULL AND m.amname = 'btree' AND o.opcname ~ '^(text|varchar)(_pattern)?_ops$'
    AND NOT (c.relkind = 'r' AND c.relhassubclass)
    AND a.atttypid IN (CAST('text' AS REGTYPE), CAST('varchar' AS REGTYPE))
    AND k.collnamespace = CAST('pg_catalog' AS REGNAMESPACE)
    AND (o.opcname LIKE '%pattern_ops' OR k.collname IN ('C', 'POSIX', 'ucs_basic', 'pg_c_utf8')
        OR k.collname = 'default' AND d.datcollate ~* '^(C|POSIX|C[.]UTF-?8)$'
            AND TO_JSONB(d) ->> 'datlocprovider' IS DISTINCT FROM 'i')"""


@dataclass(frozen=True)
class TextIndex:
    cells: str
    """A query for the indexed column as `x`, in the index's collation."""
    has_pattern_operators: bool
    quote_text: Callable[[str], str]

    def build_spelling_query(self, folded_text: str) -> str:
        """Return a query whose values include each one that folds to `folded_text`, which is ASCII.

        It extends, a character at a time, the prefixes that are stored in some letter case. Any other spelling starts
        with whitespace, or leaves ASCII after one of those prefixes.
        """
        less, at_least = ("~<~", "~>=~") if self.has_pattern_operators else ("<", ">=")
        characters = ", ".join(
            f"SUBSTR({self.quote_text(text)}, LENGTH(prefix) + 1, 1)" for text in (folded_text, folded_text.upper())
        )

        def select_range(start: str, end: str) -> str:
            upper_bound = f" AND x {less} ({end})" * bool(end)
            return f"SELECT x FROM ({self.cells}) AS cells WHERE x {at_least} ({start}){upper_bound}"

        def join_range(start: str, end: str, condition: str) -> str:  # OFFSET keeps it a look-up for each prefix
            return f"SELECT x FROM prefixes, LATERAL ({select_range(start, end)} OFFSET 0) AS found WHERE {condition}"

        extended, successor = "prefix || letter", "prefix || CHR(ASCII(letter) + 1)"
        ranges = (
            select_range("CHR(1)", "'!'"),
            select_range("CHR(127)", ""),
            join_range("prefix || CHR(127)", "successor", "prefix <> ''"),
            join_range("prefix", "prefix || '!'", f"LENGTH(prefix) = {len(folded_text)}"),
        )
        return f"""WITH RECURSIVE prefixes (prefix, successor) AS (
            SELECT CAST('' AS TEXT), CAST('' AS TEXT)
            UNION SELECT {extended}, {successor} FROM prefixes, UNNEST(ARRAY[{characters}]) AS letter
            WHERE letter <> '' AND ({select_range(extended, successor)} ORDER BY x USING {less} LIMIT 1) IS NOT NULL
        ) {" UNION ".join(ranges)}"""
