"""The tables, as numbered migrations. A released migration is never edited: add the next one."""

import duckdb

_FIRST = """
CREATE TABLE sweeps (
    id VARCHAR NOT NULL, name VARCHAR NOT NULL, evidence VARCHAR NOT NULL,
    status VARCHAR NOT NULL, message VARCHAR NOT NULL,
    spec VARCHAR NOT NULL, conditions VARCHAR NOT NULL,
    protocol VARCHAR NOT NULL, digest VARCHAR NOT NULL,
    series VARCHAR[] NOT NULL, planned INTEGER NOT NULL,
    owner VARCHAR NOT NULL, published BOOLEAN NOT NULL, imported BOOLEAN NOT NULL,
    created_at TIMESTAMP NOT NULL
);
CREATE TABLE sweep_runs (
    sweep_id VARCHAR NOT NULL, position INTEGER NOT NULL, run_key VARCHAR NOT NULL
);
CREATE TABLE runs (
    id BIGINT NOT NULL, key VARCHAR NOT NULL, evidence VARCHAR NOT NULL,
    strategy VARCHAR NOT NULL, spec VARCHAR NOT NULL, series VARCHAR NOT NULL,
    max_tokens INTEGER, "window" INTEGER, memory VARCHAR,
    length INTEGER, seed INTEGER, trace VARCHAR,
    params VARCHAR NOT NULL, ending VARCHAR NOT NULL, reason VARCHAR NOT NULL,
    quality DOUBLE, needs INTEGER, needs_kept INTEGER, needs_in_context INTEGER,
    model VARCHAR, embedding_model VARCHAR, seconds DOUBLE NOT NULL, figures VARCHAR NOT NULL,
    history VARCHAR NOT NULL, views VARCHAR NOT NULL
);
CREATE TABLE turns (
    run_id BIGINT NOT NULL, turn INTEGER NOT NULL, position INTEGER NOT NULL,
    history_tokens INTEGER, view_tokens INTEGER, schema_tokens INTEGER,
    system_tokens INTEGER, human_tokens INTEGER, ai_tokens INTEGER, tool_tokens INTEGER,
    input_tokens INTEGER, shared_tokens INTEGER, output_tokens INTEGER,
    strategy_input_tokens INTEGER, strategy_output_tokens INTEGER, embedding_tokens INTEGER,
    strategy_seconds DOUBLE,
    invalid BOOLEAN, empty BOOLEAN, over_budget BOOLEAN, request_lost BOOLEAN, finding VARCHAR,
    cold BOOLEAN, idle_seconds DOUBLE,
    reported_input_tokens INTEGER, reported_cache_read_tokens INTEGER,
    reported_cache_write_tokens INTEGER, reported_output_tokens INTEGER
);
CREATE TABLE items (
    run_id BIGINT NOT NULL, item INTEGER NOT NULL, kind VARCHAR NOT NULL,
    question VARCHAR, answer VARCHAR, correct BOOLEAN, turn INTEGER, given VARCHAR, fact VARCHAR,
    in_context BOOLEAN, dropped_turn INTEGER
);
CREATE TABLE blobs (digest VARCHAR NOT NULL, data BLOB NOT NULL USING COMPRESSION uncompressed);
"""

_SECOND = """
ALTER TABLE runs ADD COLUMN quotes INTEGER;
ALTER TABLE runs ADD COLUMN quotes_kept INTEGER;
ALTER TABLE runs ADD COLUMN rereads INTEGER;
ALTER TABLE runs ADD COLUMN user_text_kept DOUBLE;
ALTER TABLE runs ADD COLUMN truncated_turns INTEGER;
ALTER TABLE turns ADD COLUMN entry_tokens INTEGER;
ALTER TABLE turns ADD COLUMN entry_blocks_back INTEGER;
ALTER TABLE turns ADD COLUMN entry_idle_seconds DOUBLE;
ALTER TABLE turns ADD COLUMN opening_tokens INTEGER;
ALTER TABLE turns ADD COLUMN model VARCHAR;
ALTER TABLE turns ADD COLUMN hour_write_share DOUBLE DEFAULT 0;
ALTER TABLE turns ADD COLUMN output_estimated BOOLEAN DEFAULT false;
ALTER TABLE turns ADD COLUMN fetched_tokens INTEGER DEFAULT 0;
-- The two tables hold the same record, so a column of turns is added above this line.
CREATE TABLE loop_turns AS FROM turns LIMIT 0;
CREATE TABLE missed (
    run_id BIGINT NOT NULL, item INTEGER NOT NULL, turn INTEGER NOT NULL, kind VARCHAR NOT NULL,
    text VARCHAR NOT NULL, tool VARCHAR NOT NULL,
    dropped_turn INTEGER NOT NULL, source INTEGER NOT NULL
);
CREATE TABLE last_run AS SELECT coalesce(max(id), 0) AS id FROM runs;
ALTER TABLE sweeps ADD COLUMN source VARCHAR;
-- A visitor's sweep on the owner's logs was made from them.
UPDATE sweeps SET source = (
    SELECT arg_max(owners.id, owners.published) FROM sweeps owners WHERE owners.owner = ''
    AND list_has_any(owners.spec ->> '$.traces[*].digest', sweeps.spec ->> '$.traces[*].digest')
) WHERE owner != '';
"""

_THIRD = """
ALTER TABLE sweeps ADD COLUMN purpose VARCHAR DEFAULT 'user';
ALTER TABLE sweeps ADD COLUMN advises_on VARCHAR;
ALTER TABLE sweeps ADD COLUMN searched_with VARCHAR DEFAULT '{}';
ALTER TABLE sweeps ADD COLUMN skipped_files VARCHAR[] DEFAULT [];
ALTER TABLE sweeps ADD COLUMN reading_warnings VARCHAR[] DEFAULT [];
-- Until now only a sweep's name told its purpose. Ours held an id, or one of its own series.
UPDATE sweeps SET purpose = 'search', advises_on = name[11:]
WHERE regexp_full_match(name, 'advice on p?[0-9a-f]{12}');
UPDATE sweeps SET purpose = 'fix' WHERE name LIKE 'fix: %' AND list_contains(series, name[6:]);
ALTER TABLE turns ADD COLUMN entry_messages_back INTEGER;
ALTER TABLE turns ADD COLUMN timestamp DOUBLE;
ALTER TABLE turns ADD COLUMN service_tier VARCHAR;
ALTER TABLE turns ADD COLUMN speed VARCHAR;
ALTER TABLE loop_turns ADD COLUMN entry_messages_back INTEGER;
ALTER TABLE loop_turns ADD COLUMN timestamp DOUBLE;
ALTER TABLE loop_turns ADD COLUMN service_tier VARCHAR;
ALTER TABLE loop_turns ADD COLUMN speed VARCHAR;
ALTER TABLE runs ADD COLUMN passages INTEGER;
ALTER TABLE runs ADD COLUMN passages_kept INTEGER;
"""

MIGRATIONS = [_FIRST, _SECOND, _THIRD]
"""`MIGRATIONS[n]` takes a file from version n to version n + 1."""


def version_of(connection: duckdb.DuckDBPyConnection) -> int | None:
    """0 for a database with no tables; None for one whose tables are not ours."""
    try:
        return int(connection.execute("SELECT max(version) FROM ctxsweep_schema").fetchall()[0][0])
    except duckdb.CatalogException:
        return None if connection.execute("SHOW TABLES").fetchall() else 0


def migrate(connection: duckdb.DuckDBPyConnection, start: int) -> None:
    """In one transaction, so that a crash leaves the file as it was."""
    connection.begin()
    connection.execute("CREATE TABLE IF NOT EXISTS ctxsweep_schema (version INTEGER NOT NULL)")
    for version, statements in enumerate(MIGRATIONS[start:], start + 1):
        connection.execute(statements)
        connection.execute("INSERT INTO ctxsweep_schema VALUES (?)", [version])
    connection.commit()
