"""Each file here holds one command or a few alike, and has `register(commands)`."""
