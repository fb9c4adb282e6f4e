from tests.runs.live.conftest import provider, resume, sweep

__all__ = ["provider", "resume", "sweep"]
