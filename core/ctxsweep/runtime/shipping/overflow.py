"""Recognising a provider's refusal of a prompt that is too long for the model's context."""

import re

from langchain_core.exceptions import ContextOverflowError

OVERFLOW_WORDING = (
    r"context_length_exceeded|maximum context length|maximum model length|prompt is too long"
    r"|exceed\w*.{0,40}context[ _](size|window|length|limit)|context size has been exceeded"
    r"|input (is )?too long|input token count.{0,40}exceeds|context length is only"
)


def is_context_overflow(error: Exception) -> bool:
    """Whether the prompt was too long. For Bedrock and local servers, only the wording tells."""
    if isinstance(error, ContextOverflowError):
        return True
    return re.search(OVERFLOW_WORDING, str(error), re.IGNORECASE) is not None
