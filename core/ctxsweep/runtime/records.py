"""The ways in which a run can end, and the exceptions that end a run or pause a sweep."""

from enum import StrEnum


class Ending(StrEnum):
    DONE = "done"
    INCOMPLETE = "incomplete"
    STEP_CAP = "step_cap"
    CONTEXT_OVERFLOW = "context_overflow"
    REJECTED_VIEW = "rejected_view"
    MALFORMED_CALL = "malformed_call"
    CALL_AS_TEXT = "call_as_text"
    AGENT_ERROR = "agent_error"
    CHECK_ERROR = "check_error"
    TIMEOUT = "timeout"
    FAILED = "failed"
    ERROR = "error"

    @property
    def is_measured(self) -> bool:
        """Other runs say nothing about quality. They stay out of figures and are never reused."""
        return self not in (Ending.FAILED, Ending.ERROR)

    @property
    def words(self) -> str:
        return {
            Ending.DONE: "finished its task",
            Ending.INCOMPLETE: "stopped with part of the task undone",
            Ending.STEP_CAP: "reached the limit on turns",
            Ending.CONTEXT_OVERFLOW: "overflowed the model's context window",
            Ending.REJECTED_VIEW: "sent a prompt that the model rejected",
            Ending.MALFORMED_CALL: "made a tool call that could not be read",
            Ending.CALL_AS_TEXT: "wrote a tool call as plain text",
            Ending.AGENT_ERROR: "raised an error in the agent",
            Ending.CHECK_ERROR: "raised an error in the check",
            Ending.TIMEOUT: "ran out of time",
            Ending.FAILED: "failed in its strategy",
            Ending.ERROR: "was cut off by an outage",
        }[self]


class RunEnded(Exception):
    """Ends a run early. What it had written by then is graded."""

    def __init__(self, ending: Ending, reason: str) -> None:
        super().__init__(reason)
        self.ending, self.reason = ending, reason

    @staticmethod
    def from_strategy(error: Exception) -> Exception:
        """What to raise for an error in a strategy. Its model calls may end or pause a run too."""
        if isinstance(error, RunEnded | SweepPaused):
            return error
        return RunEnded(Ending.FAILED, f"{type(error).__name__}: {error}")


class SweepPaused(Exception):
    """Stops a sweep in a way that `resume` can take up. The message says why."""
