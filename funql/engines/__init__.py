"""Programs as SQL, on DuckDB, PostgreSQL and Spark. Each module imports its library, so none is imported here."""

DEFAULT_TIMEOUT_SECONDS = 120.0
