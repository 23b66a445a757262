"""Building blocks of SQL queries, in DuckDB's dialect. `funql.engines` translates a query for its engine."""
