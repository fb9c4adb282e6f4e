"""Parquet, as the rows of JSON that it stands for."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctxsweep.logs.content import as_json
from ctxsweep.logs.cursor import Cursor
from ctxsweep.logs.files import too_large


def rows(source: Path | bytes, cursor: Cursor) -> Iterator[tuple[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(source if isinstance(source, Path) else io.BytesIO(source))
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        size, number = sum(group.total_byte_size for group in groups), 0
        if size > cursor.limit:
            raise too_large(cursor.file, cursor.limit, " once unpacked")
        if file.metadata.num_rows > max(100_000, size // 20):
            raise cursor.error(f"it is {file.metadata.num_rows:,} nearly empty rows, and no log")
        size = 0
        # A column keeps a repeated value once, so only its rows tell its size.
        for batch in file.iter_batches(batch_size=8, use_threads=False):
            size += batch.nbytes
            if size > cursor.limit:
                raise too_large(cursor.file, cursor.limit, " once unpacked")
            for row in json.loads(
                json.dumps(batch.to_pylist(maps_as_pydicts="lossy"), default=as_json)
            ):
                number += 1
                yield f"row {number}", row
    except (pa.ArrowException, OSError) as error:
        raise cursor.error(f"the Parquet file cannot be read: {error}", "") from None
