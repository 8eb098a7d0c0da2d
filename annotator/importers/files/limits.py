"""The most that an import accepts. docs/formats.md states them."""

#: One JSON record, one line of text, or a log or table that is read whole.
MAX_RECORD_CHARACTERS = 256_000_000
#: A compressed file is refused once it has grown past both of these.
MAX_EXPANSION_RATIO = 200
FREE_EXPANSION_BYTES = 100_000_000
MAX_ARCHIVE_MEMBERS = 1_000_000

RECORD_TOO_LONG = f"a record, log or table is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"
