"""Who may know of whom."""

import re
from pathlib import Path

import onnx.defs
import pytest

ROOT = Path(__file__).parents[2]


def sources(folder: str) -> list[Path]:
    found = sorted((ROOT / folder).rglob("*.[ch]"))
    assert found
    return found


def folders_included_by(folder: str) -> set[str]:
    text = "".join(path.read_text() for path in sources(folder))
    return set(re.findall(r'#include "((?:plugins/)?\w+)/', text))


def test_the_host_names_no_operator() -> None:
    operators = {schema.name for schema in onnx.defs.get_all_schemas()}
    for path in sources("kernel"):
        assert not operators & set(re.findall(r'"(\w+)"', path.read_text())), path


@pytest.mark.parametrize("name", [p.name for p in (ROOT / "plugins").iterdir() if p.is_dir()])
def test_a_plugin_includes_only_the_sdk_and_itself(name: str) -> None:
    assert folders_included_by(f"plugins/{name}") <= {"sdk", f"plugins/{name}"}


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [("sdk", set()), ("kernel", set()), ("tools", set()), ("cli", {"tools"})],
)
def test_each_layer_rests_on_those_below_it(folder: str, allowed: set[str]) -> None:
    assert folders_included_by(folder) <= {folder, "sdk", *allowed}
