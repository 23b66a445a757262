"""The real engines, for the tests: DuckDB, a PostgreSQL server on loopback, and Spark in local mode."""

import os
import shutil
import uuid

import duckdb
import pyarrow.csv
import pyarrow.parquet
import pytest

import funql
from funql.engines.remote_table import RemoteTable

DATABASE_ENGINES = ("duckdb", "postgres", "spark")
TABLE_ENGINES = ("parquet", "csv", "postgres", "spark")
_POSTGRES_TYPES = {
    "int64": "BIGINT",
    "double": "FLOAT8",
    "string": "TEXT",
    "date32[day]": "DATE",
    "timestamp[us]": "TIMESTAMP",
}


def report_missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def get_postgres_url():
    return os.environ.get("FUNQL_TEST_POSTGRES") or report_missing(
        "FUNQL_TEST_POSTGRES is not set: see .ci/with-postgres"
    )


def get_spark_session():
    from pyspark.sql import SparkSession

    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        report_missing("Spark needs Java")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
    }
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    return session


def execute_in_postgres(statements, url=None):
    import psycopg

    with psycopg.connect(url or get_postgres_url(), autocommit=True, client_encoding="utf8") as connection:
        cursor = connection.execute(statements.encode())
        return cursor.fetchall() if cursor.description else None


def copy_to_postgres(tables):
    """Return the name of a new schema that holds the Arrow `tables`."""
    import psycopg
    from psycopg.sql import SQL, Identifier

    schema = f"s{uuid.uuid4().hex}"
    with psycopg.connect(get_postgres_url()) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        for name, table in tables.items():
            columns = (
                SQL(f"{{}} {_POSTGRES_TYPES[str(field.type)]}").format(Identifier(field.name)) for field in table.schema
            )
            connection.execute(SQL(f"CREATE TABLE {schema}.{name} ({{}})").format(SQL(", ").join(columns)))
            with connection.cursor().copy(f"COPY {schema}.{name} FROM STDIN") as copy:
                for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                    copy.write_row(row)
    return schema


def connect_table(engine, table, directory, **options):
    """Copy the Arrow `table` to the engine, and connect to it there."""
    path = directory / f"{uuid.uuid4().hex} [it's].{engine}"
    if engine == "postgres":
        return funql.connect(get_postgres_url(), table=f"{copy_to_postgres({'t': table})}.t", **options)
    if engine == "spark":
        return funql.connect(get_spark_session().createDataFrame(table), **options)
    (pyarrow.csv.write_csv if engine == "csv" else pyarrow.parquet.write_table)(table, path)
    connected = funql.connect(path, **options)
    assert connected.is_remote
    return connected


def connect_database(engine, tables, directory, order_by=None):
    if engine == "postgres":
        database = funql.Database.load(get_postgres_url(), schema=copy_to_postgres(tables))
    elif engine == "spark":
        database = funql.Database.load(
            {name: get_spark_session().createDataFrame(table) for name, table in tables.items()}
        )
    else:
        with duckdb.connect(path := directory / f"{uuid.uuid4().hex}.duckdb") as connection:
            for name, table in tables.items():
                connection.from_arrow(table).create(name)
        database = funql.Database.load(path)
    ordered = {
        name: RemoteTable(table.engine, table.native, table.options, order_by)
        for name, table in database.tables.items()
    }
    return funql.Database(ordered)
