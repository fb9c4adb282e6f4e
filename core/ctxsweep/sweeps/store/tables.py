"""Bulk inserts through Arrow, which is a few hundred times quicker than `executemany`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from ctxsweep.sweeps.store.database import Connection


def insert(connection: Connection, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
    if any(columns.values()):
        connection.register("incoming", pa.table({k: _array(v) for k, v in columns.items()}))
        connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
        connection.unregister("incoming")


def columns_of(records: Sequence[Any], names: Iterable[str]) -> dict[str, list[Any]]:
    return {name: [getattr(record, name) for record in records] for name in names}


def dicts(
    connection: Connection, query: str, parameters: Sequence[Any] = ()
) -> list[dict[str, Any]]:
    cursor = connection.execute(query, list(parameters))
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def _array(values: Sequence[Any]) -> Any:
    try:
        return pa.array(values)
    except UnicodeEncodeError:
        # JSON can spell half a surrogate pair, which UTF-8 cannot.
        return pa.array([v if v is None else v.encode(errors="replace").decode() for v in values])
