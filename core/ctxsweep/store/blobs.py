"""Transcripts and traces, each kept once under the digest of its content."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping

from ctxsweep.errors import StoreError
from ctxsweep.store.database import Connection, Store
from ctxsweep.store.tables import insert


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
    """`Trace.content` by `Trace.digest`."""
    if contents:
        put_blobs(connection, {key: zlib.compress(data, 1) for key, data in contents.items()})


def get_traces(store: Store, digests: Iterable[str]) -> dict[str, bytes]:
    with store.reading() as connection:
        return {key: zlib.decompress(data) for key, data in get_blobs(connection, digests).items()}
