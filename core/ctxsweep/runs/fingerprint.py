"""Names the code that makes runs, so that a stored run is reused only while it would repeat."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

_PACKAGES = ("agent", "pricing", "runs", "runtime")
_LIBRARIES = ("ctxsweep", "langchain", "langchain-core", "langgraph")


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@cache
def code_versions() -> dict[str, str]:
    root, source = Path(__file__).parent.parent, hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            source.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return {"source": source.hexdigest()[:16], **{name: version(name) for name in _LIBRARIES}}
