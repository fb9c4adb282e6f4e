"""Transcripts and traces, each kept once under its content's digest, and the room they take."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping, Sequence

from ctxsweep.runtime.errors import StoreError
from ctxsweep.sweeps.store.database import Connection, Store
from ctxsweep.sweeps.store.tables import insert


def digest_of_blob(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def put_blobs(connection: Connection, blobs: Mapping[str, bytes]) -> None:
    held = connection.execute(
        "SELECT digest FROM blobs WHERE digest IN (SELECT unnest(?::VARCHAR[]))", [list(blobs)]
    ).fetchall()
    new = sorted(blobs.keys() - {digest for (digest,) in held})
    insert(connection, "blobs", {"digest": new, "data": [blobs[digest] for digest in new]})


def get_blobs(connection: Connection, digests: Iterable[str]) -> dict[str, bytes]:
    wanted = set(digests)
    query = "SELECT digest, rowid FROM blobs WHERE digest IN (SELECT unnest(?::VARCHAR[]))"
    rows = dict(connection.execute(query, [list(wanted)]).fetchall())
    if lacking := wanted - rows.keys():
        raise StoreError(f"the results file lacks the recorded text {min(lacking)}")
    # By row id, so that the blobs of other rows are never read.
    query = f"SELECT digest, data FROM blobs WHERE rowid IN ({','.join(map(str, rows.values()))})"
    return dict(connection.execute(query).fetchall()) if rows else {}


def put_traces(connection: Connection, contents: Mapping[str, bytes]) -> None:
    """Store the contents of traces, by their digests."""
    if contents:
        put_blobs(connection, {key: zlib.compress(data, 1) for key, data in contents.items()})


def get_traces(store: Store, digests: Iterable[str]) -> dict[str, bytes]:
    with store.reading() as connection:
        return {key: zlib.decompress(data) for key, data in get_blobs(connection, digests).items()}


_ROW_BYTES = 100
_QUERY = f"""
WITH own AS (
    SELECT id, history, views FROM runs WHERE key IN (
        SELECT run_key FROM sweep_runs WHERE sweep_id IN (SELECT unnest($sweeps::VARCHAR[])))
), texts AS (
    SELECT history AS digest FROM own UNION SELECT views FROM own
    UNION SELECT unnest($traces::VARCHAR[])
)
SELECT (SELECT coalesce(sum(octet_length(data)), 0) FROM blobs SEMI JOIN texts USING (digest))
    + (SELECT count(*) * {_ROW_BYTES} FROM turns WHERE run_id IN (SELECT id FROM own))
    + (SELECT count(*) * {_ROW_BYTES} FROM items WHERE run_id IN (SELECT id FROM own))
    + (SELECT count(*) * {_ROW_BYTES} FROM loop_turns WHERE run_id IN (SELECT id FROM own))
    + (SELECT coalesce(sum({_ROW_BYTES} + strlen(text)), 0) FROM missed
        WHERE run_id IN (SELECT id FROM own))
"""


def bytes_of(store: Store, sweep_ids: Sequence[str], traces: Sequence[str]) -> int:
    """The approximate stored size of sweeps and traces, with what they share counted once."""
    with store.reading() as connection:
        found = connection.execute(_QUERY, {"sweeps": list(sweep_ids), "traces": list(traces)})
        return int(found.fetchall()[0][0])
