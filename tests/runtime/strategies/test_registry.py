import json
import sys

import pytest

from ctxsweep.cli.main import main
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.registry import (
    available_strategies,
    builtin_strategies,
    entry_point_references,
    parse_strategy,
)
from tests.histories import CASES, ROOT, conversation, exchange, view_of

CODE = ROOT / "tests" / "runtime" / "strategies" / "users_code.py"
MESSAGES = conversation(exchange("a"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder, whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.mark.parametrize("name", builtin_strategies())
def test_a_spec_parses_back(name):
    strategy = parse_strategy(name, max_tokens=123, size=7)
    assert parse_strategy(strategy.spec) == strategy


def test_axes_fill_each_part_of_a_chain_that_leaves_them_out():
    chain = parse_strategy("window + masking:max_tokens=900 + summary", max_tokens=500, size=3)
    assert chain.spec == "window:size=3+masking:max_tokens=900+summary:max_tokens=500"
    assert (chain.label, chain.axis("max_tokens"), chain.cap) == (
        "window+masking+summary",
        500,
        500,
    )
    assert parse_strategy(chain.spec).identity() == chain.identity()
    assert parse_strategy(chain.spec.replace("900", "901")).identity() != chain.identity()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("masking+", "unknown strategy ''"),
        ("maskin:max_tokens=5", r"unknown strategy 'maskin' \(known: .*masking"),
        ("+".join(["window"] * 6), "at most 5"),
        ("batched:keep_share=2", "keep_share"),
        ("absent.py:keep", "there is no file"),
        ("absent_module:keep", "no strategy or module is named"),
        (f"{CODE}", "name what to use from it"),
        (f"{CODE}:absent", "defines no 'absent'"),
        (f"{CODE}:NOT_CODE", "is not a function of messages"),
        (f"{CODE}:needs_more", "client needs a default"),
        (f"{CODE}:last:sizes=3", "unknown parameter 'sizes'"),
        ("retrieval:embeddings=best", "unknown embeddings"),
        (f"retrieval:embeddings={CODE}:NOT_CODE", "not a LangChain Embeddings"),
    ],
)
def test_bad_specs_name_their_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        parse_strategy(spec, trusted=True)


@pytest.mark.parametrize(
    "spec",
    [
        "trap.py:f",
        "trap:f",
        "masking+trap.py:f",
        "retrieval:embeddings=trap.py:f",
        "retrieval:embeddings=local",
    ],
)
def test_an_untrusted_spec_loads_nothing(spec, folder):
    (folder / "trap.py").write_text("open('loaded', 'w').close()")
    with pytest.raises(InputError, match="command line"):
        parse_strategy(spec)
    assert not (folder / "loaded").exists()


def test_a_relative_path_becomes_absolute_whatever_it_holds(folder):
    path = folder / "c++ niño" / "my rules.py"
    path.parent.mkdir()
    path.write_bytes("\ufeffdef keep(messages):\r\n    return messages[-1:]  # ñ\r\n".encode())
    spec = parse_strategy("./c++ niño/my rules.py:keep+window", trusted=True).spec
    assert spec == f"{path}:keep+window:size=10"
    assert view_of(spec, MESSAGES) == MESSAGES[-1:]


@pytest.mark.parametrize("spec", ["rules.py:keep", "rules:keep"])
def test_editing_the_file_or_what_it_imports_reloads_it_and_changes_its_identity(spec, folder):
    source = "from limits import N\ndef keep(messages):\n    return messages[-N - {}:]"
    identities = []
    for extra, limit in [(0, 1), (1, 1), (1, 2), (0, 1)]:
        (folder / "rules.py").write_text(source.format(extra))
        (folder / "limits.py").write_text(f"N = {limit}")
        assert len(view_of(spec, MESSAGES)) == extra + limit
        identities.append(json.dumps(parse_strategy(spec, trusted=True).identity()))
    assert len(set(identities)) == 3 and identities[0] == identities[-1]


@pytest.mark.parametrize(("source", "cause"), [("def f(:", "SyntaxError"), ("exit(1)", "Exit")])
def test_a_file_that_cannot_be_imported_is_bad_input(source, cause, folder):
    (folder / "broken.py").write_text(source.replace("exit", "raise SystemExit"))
    with pytest.raises(InputError, match=f"could not be loaded: .*{cause}"):
        parse_strategy("broken.py:f", trusted=True)


def test_the_environment_names_strategies_for_pages(monkeypatch, caplog):
    entries = f"{CODE}:last, tallied={CODE}:Tally, gone.py:lost, window={CODE}:raises"
    monkeypatch.setenv("CTXSWEEP_STRATEGIES", entries)
    assert available_strategies().keys() - builtin_strategies().keys() == {"last", "tallied"}
    assert "lost is left out" in caplog.text and "name of a built-in" in caplog.text
    assert parse_strategy("tallied", size=4).spec == "tallied:size=4"
    with pytest.raises(InputError, match="note can only be set on the command line"):
        parse_strategy("last:note=/etc")


def test_an_installed_package_names_strategies_by_entry_point(folder, monkeypatch):
    (folder / "plugin.py").write_text("def newest(messages):\n    return messages[-1:]")
    metadata = folder / "plugin-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[ctxsweep.strategies]\nonly-newest = plugin:newest")
    monkeypatch.syspath_prepend(folder)
    entry_point_references.cache_clear()
    try:
        assert view_of(parse_strategy("only-newest").spec, MESSAGES) == MESSAGES[-1:]
    finally:
        entry_point_references.cache_clear()


def test_failing_code_fails_its_own_runs_and_its_prints_stay_out_of_the_json(folder, capfd):
    (folder / "noisy.py").write_text("print('loading')\ndef f(m):\n    print('hi')\n    return m")
    specs = [f"--strategy={spec}" for spec in (f"{CODE}:raises", "noisy.py:f")]
    main(
        [
            "replay",
            str(CASES / "parallel-calls.json"),
            *specs,
            "--json",
            "--db=runs.duckdb",
            "--workers=1",
        ]
    )
    rows = json.loads(capfd.readouterr().out)["rows"]
    assert {row["strategy"]: row["endings"] for row in rows} == {
        "baseline": {"done": 1},
        "raises": {"failed": 1},
        "f": {"done": 1},
    }
