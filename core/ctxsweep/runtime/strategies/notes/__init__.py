"""The note that `ledger` and `workset` write at a cut, in place of the messages that go.

`text` finds lines and values, `sources` says where each text came from, `ranking` puts the lines
in order of their worth, and `writing` fits them into a note. `strategy` decides when to cut.
"""
