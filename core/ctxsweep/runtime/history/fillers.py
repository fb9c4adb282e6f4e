"""The lines that only make a view's order valid. They stand for no message, as a summary does."""

LEFT_OUT = "[Messages were cut here.]"
GO_ON = "[Continue.]"
HEARD = "Understood."
NO_RESULT = "[This call has no result.]"
FILLERS = (LEFT_OUT, GO_ON, HEARD, NO_RESULT)
