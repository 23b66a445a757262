"""Spark's tables and DataFrames."""

import uuid
from functools import partial

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, types

from funql.engines.engine import Engine, NativeColumn, NativeTable, Row, ShippedTables, Storage
from funql.errors import EngineError, TableError
from funql.sql.terms import Precision

_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}


def _describe_column(field: types.StructField, sql: str) -> NativeColumn:
    data_type = field.dataType
    if digits := _INTEGER_DIGITS.get(data_type.simpleString()):
        return NativeColumn(field.name, Storage.DECIMAL, sql, Precision(digits, 0))
    if isinstance(data_type, types.DecimalType):
        return NativeColumn(
            field.name, Storage.DECIMAL, sql, Precision(data_type.precision - data_type.scale, data_type.scale)
        )
    if isinstance(data_type, types.FloatType | types.DoubleType):  # by way of text, a 32-bit 0.1 stays 0.1
        number = f"CAST(CAST({sql} AS STRING) AS DOUBLE)" if isinstance(data_type, types.FloatType) else sql
        return NativeColumn(field.name, Storage.FLOAT, f"CASE WHEN ABS({sql}) < DOUBLE('Infinity') THEN {number} END")
    if isinstance(data_type, types.DateType | types.TimestampType | types.TimestampNTZType):
        return NativeColumn(field.name, Storage.TIMESTAMP, f"CAST({sql} AS TIMESTAMP_NTZ)")
    text = (
        f"ARRAY_JOIN(CAST({sql} AS ARRAY<STRING>), ', ')"
        if isinstance(data_type, types.ArrayType)
        else f"CAST({sql} AS STRING)"
    )
    return NativeColumn(field.name, Storage.TEXT, text)


def get_session() -> SparkSession:
    """Return the active session, or else one with the persistent catalogue that Spark's own shell uses."""
    return SparkSession.getActiveSession() or SparkSession.builder.enableHiveSupport().getOrCreate()


class Spark(Engine):
    dialect = "spark"
    matches_template = "({} RLIKE {})"
    seconds_template = "(TIMESTAMPDIFF(SECOND, TIMESTAMP_NTZ '0001-01-01', CAST({} AS TIMESTAMP_NTZ)) - 62135596800)"

    def __init__(self, session: SparkSession, timeout: float) -> None:
        super().__init__(timeout)
        self._session = session
        self._view_names: list[str] = []
        self._reads_catalog = False

    def fetch_data_version(self) -> object:
        """Spark does not tell whether a saved table has changed, so each call returns a new version."""
        return object() if self._reads_catalog else None

    def quote_text(self, text: str) -> str:
        """Spark substitutes ${...} even within quotes."""
        return super().quote_text(text).replace("${", "$' '{")

    def describe_frame(self, frame: DataFrame, description: str = "a Spark DataFrame") -> NativeTable:
        """The columns are renamed, so that no header becomes SQL."""
        self._view_names.append(view_name := f"funql_{uuid.uuid4().hex}")
        names = [f"c{index}" for index in range(len(frame.columns))]
        frame.toDF(*names).createTempView(view_name)
        return NativeTable(view_name, list(map(_describe_column, frame.schema.fields, names, strict=True)), description)

    def describe_table(self, name: str) -> NativeTable:
        description, self._reads_catalog = f"the Spark table {name}", True
        try:
            frame, table = self._session.table(name), self._session.catalog.getTable(name)
        except PySparkException as error:
            raise TableError(f"cannot read {description}: {str(error).splitlines()[0]}") from error
        parts = [*filter(None, [table.catalog]), *(table.namespace or []), table.name]
        has_equal_names = len(set(map(str.lower, frame.columns))) < len(frame.columns)
        if has_equal_names or any("${" in part for part in (*parts, *frame.columns)):
            return self.describe_frame(frame, description)
        columns = [_describe_column(field, self.quote_name(field.name)) for field in frame.schema.fields]
        return NativeTable(".".join(map(self.quote_name, parts)), columns, description)

    def has_table(self, name: str) -> bool:
        try:
            return bool(name) and self._session.catalog.tableExists(name)
        except PySparkException:
            return False

    def describe_tables(self, database: str) -> dict[str, NativeTable]:
        """Return the tables of `database`, or of the current one if it is empty."""
        try:
            listed = self._session.catalog.listTables(database or None)
        except PySparkException as error:
            raise TableError(f"Spark has no table or database {database!r}: {str(error).splitlines()[0]}") from error
        names = [
            table.name for table in listed if not (table.isTemporary and (database or table.name.startswith("funql_")))
        ]
        return {name: self.describe_table(f"{database}." * bool(database) + self.quote_name(name)) for name in names}

    def fetch(self, query: str, shipped: ShippedTables | None = None) -> list[Row]:
        session, tag = self._session, uuid.uuid4().hex
        # A classic session's own tags cannot be cancelled from another thread.
        if context := getattr(session, "_sc", None):
            add_tag, remove_tag, cancel = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
        else:
            add_tag, remove_tag, cancel = session.addTag, session.removeTag, session.interruptTag
        add_tag(tag)
        with self.enforce_timeout(partial(cancel, tag)):
            try:
                return [tuple(row) for row in session.sql(query).collect()]
            except Exception as error:  # Spark's failures are Python's, Py4J's or gRPC's
                raise EngineError(f"Spark cannot compute this: {str(error).splitlines()[0]}") from error
            finally:
                remove_tag(tag)

    def close(self) -> None:
        while self._view_names:
            self._session.catalog.dropTempView(self._view_names.pop())
