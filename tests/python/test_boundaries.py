"""Who may know of whom."""

import re
import subprocess
from pathlib import Path

import onnx.defs
import pytest

from support import BUILD, ROOT

# The host's folders, each of which may include only those before it.
HOST_LAYERS = ["base", "pipeline", "store", "graph", "text", "plan", "exec", "model"]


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


def test_the_hosts_folders_form_no_circle() -> None:
    folders = {path.name for path in (ROOT / "kernel").iterdir() if path.is_dir()}
    assert folders == {*HOST_LAYERS, "include"}
    for height, layer in enumerate(HOST_LAYERS):
        for path in sources(f"kernel/{layer}"):
            used = set(re.findall(r'#include "kernel/(\w+)/', path.read_text()))
            assert used <= set(HOST_LAYERS[: height + 1]), path


@pytest.mark.parametrize("folder", ["abi", "sdk", "plugins", "examples/plugins"])
def test_what_plugins_are_made_of_knows_no_embedding_api(folder: str) -> None:
    for path in sources(folder):
        assert not re.search(r"#include <plait/(plait|train)\.h>", path.read_text()), path


def linked_by(library: Path) -> set[str]:
    """As in "libm". A sanitizer's runtime and the dynamic loader are left out."""
    listed = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    names = re.findall(r"\(NEEDED\).*\[(.+?)\.so", listed)
    return {name for name in names if not re.match(r"lib\w+san|ld-linux", name)}


def test_the_host_links_only_the_c_library_and_the_threads() -> None:
    linked = linked_by(BUILD / "kernel/libplait.so.1")
    assert {"libc"} < linked <= {"libc", "libm", "libdl", "libgomp", "libomp"}


def test_a_plugin_links_neither_the_host_nor_another_plugin() -> None:
    plugins = list((BUILD / "plugins").glob("*.so"))
    assert len(plugins) > 10
    ours = {"libplait", "libplait-train", *(plugin.stem for plugin in plugins)}
    for plugin in plugins:
        assert not linked_by(plugin) & ours, plugin
