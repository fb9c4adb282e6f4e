"""Where the bill of some logs goes, and which change would save most."""
