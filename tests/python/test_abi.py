"""The ABI stays what it was, and a plugin that does not keep to it is named."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import abi_baseline
import plait
from support import BUILD, ROOT, model, refusal

NEGATE = model("(float[3] x) => (float[3] y) { y = Neg(x) }")
SETTINGS = {"pipeline.plugin_path": ".", "pipeline.passes": "mine", "pipeline.kernels": "mine ops"}


@pytest.fixture
def include(folder: Path) -> Path:
    return abi_baseline.gather(folder / "include")


def edit(header: Path, old: str, new: str) -> None:
    assert old in header.read_text()
    header.write_text(header.read_text().replace(old, new, 1))


def build(include: Path, *flags: str) -> None:
    source = ROOT / "tests/abi/plugin.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{include}", *flags, source, "-o", "mine.so"], check=True
    )


def assert_plugin_works() -> None:
    session = plait.InferenceSession(
        NEGATE, settings={**SETTINGS, "pipeline.plugin_path": str(Path.cwd())}
    )
    assert session.run(None, {"x": np.array([1, 2, 3], np.float32)})[0].tolist() == [-2, -4, -6]


def plugin_refusal(*more: str) -> str:
    Path("m.onnx").write_bytes(NEGATE)
    return refusal(
        "run", "m.onnx", *(f"--set={key}={value}" for key, value in SETTINGS.items()), *more
    )


def exports(library: Path) -> list[str]:
    listed = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    return sorted(listed.split())


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c", "c17"), ("c++", "c++17")])
def test_each_header_compiles_alone_and_pedantically(
    include: Path, language: str, standard: str
) -> None:
    for number, line in enumerate(abi_baseline.includes(include).splitlines()):
        Path(f"{number}.in").write_text(f"{line}\ntypedef int not_empty;\n")
    strict = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-std={standard}"]
    subprocess.run(
        ["cc", *strict, f"-I{include}", "-x", language, *Path().glob("*.in")], check=True
    )


def test_the_headers_hold_against_the_baseline(include: Path, folder: Path) -> None:
    assert abi_baseline.breaks(include, folder) == []
    checks = abi_baseline.includes(include) + abi_baseline.constant_checks(abi_baseline.FROZEN)
    assert checks.count("_Static_assert") > 100
    subprocess.run(
        ["cc", "-fsyntax-only", f"-I{include}", "-xc", "-"], input=checks, text=True, check=True
    )


@pytest.mark.parametrize(
    ("header", "old", "new", "is_break"),
    [
        ("host.h", "} plait_host;", "void (*more)(void); } plait_host;", False),
        (
            "plait.h",
            "PLAIT_API void plait_free",
            "PLAIT_API int plait_more(void);\nPLAIT_API void plait_free",
            False,
        ),
        ("kernel.h", "uint32_t in_place;", "uint64_t in_place; int64_t more;", True),
        ("kernel.h", "int32_t n_inputs, n_outputs;", "int32_t n_outputs, n_inputs;", True),
        ("ext/device.h", "uint32_t size;", "uint32_t size; int32_t in_the_padding;", True),
        (
            "host.h",
            "(*node_id)(const plait_node *node)",
            "(*node_id)(const plait_node *node, int more)",
            True,
        ),
        ("plait.h", "PLAIT_API void plait_model_settle(plait_model *model);", "", True),
        (
            "plait.h",
            "PLAIT_API int32_t plait_model_threads",
            "PLAIT_API double plait_model_threads",
            True,
        ),
    ],
)
def test_the_baseline_tells_an_addition_from_a_break(
    include: Path, folder: Path, header: str, old: str, new: str, is_break: bool
) -> None:
    edit(include / "plait" / header, old, new)
    assert bool(abi_baseline.breaks(include, folder)) == is_break


def test_the_libraries_export_their_api_and_each_plugin_one_symbol(include: Path) -> None:
    libraries = [BUILD / "kernel/libplait.so.1", BUILD / "tools/libplait-train.so.1"]
    assert sorted(name for each in libraries for name in exports(each)) == abi_baseline.functions(
        include
    )
    plugins = list((BUILD / "plugins").glob("*.so"))
    assert len(plugins) > 10
    assert {plugin.name: exports(plugin) for plugin in plugins} == {
        plugin.name: ["plait_plugin_entry"] for plugin in plugins
    }


@pytest.mark.usefixtures("folder")
def test_a_plugin_built_from_the_frozen_headers_works() -> None:
    build(abi_baseline.FROZEN)
    assert_plugin_works()


def test_a_plugin_from_newer_headers_works_unless_it_needs_what_is_new(include: Path) -> None:
    for header in include.rglob("*.h"):
        grown = r"^\} plait_(?!type;|tensor;|instr;|list;|span;)\w+;"
        header.write_text(
            re.sub(grown, r"void *newer[9]; \g<0>", header.read_text(), flags=re.MULTILINE)
        )
    edit(include / "plait/base.h", "PLAIT_ABI_MINOR 0", "PLAIT_ABI_MINOR 7")
    has = "if (PLAIT_HAS(plait_host, host, newer)) return NULL;"
    has += 'plugin.needs = "node_create " PLAIT_EXT_PLAN'
    build(include, f"-DFAULT={has}")
    assert_plugin_works()
    Path("mine.so").unlink()
    build(include, '-DFAULT=plugin.needs = "node_create newer"')
    assert (
        "mine.so: it needs newer, which this host lacks: it is built for version 1.7"
        in plugin_refusal()
    )


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        (
            "-DFAULT=function_of_nobody()",
            "mine.so is not a shared object that can be loaded: undefined symbol: function_of",
        ),
        ("-Dplait_plugin_entry=main_entry", "mine.so is not a plugin: it lacks plait_plugin_entry"),
        ("-DFAULT=return NULL", "mine.so: its entry point gave nothing"),
        ("-DFAULT=plugin.abi_major = 2", "mine.so: it is built for version 2 of the plugin ABI"),
        ("-DFAULT=plugin.size = 0", "mine.so: its `size` is not set"),
        ("-DFAULT=pass.size = 0", "mine.so: its pass has no function to run"),
        ("-DFAULT=provider.accept = 0", "mine.so: its provider has no `accept`"),
        ("-DFAULT=provider.run = 0", "mine.so has neither `run` nor `task`"),
        ("-DFAULT=kernel_flags = PLAIT_KERNEL_ASYNC", "mine.so says .* but has no `wait`"),
        ("-DFAULT=n_tasks = 2", "mine.so asks for tasks, but has no `task`"),
        ("-DFAULT=options[0].kind = 99", "mine.so: its option 'starts' is of kind 99"),
        (
            '-DFAULT=ops[0].domain = 0, ops[0].name = "Neg"',
            r"ops.so: the operator Neg is defined twice: here, and by \S*mine.so",
        ),
        ('-DFAULT=options[0].default_value = "false"', "mine.so did not start: no licence"),
    ],
)
def test_a_faulty_plugin_is_named_with_the_cause(include: Path, flag: str, message: str) -> None:
    build(include, flag)
    assert re.search(message, plugin_refusal())


@pytest.mark.usefixtures("folder")
def test_a_file_that_is_no_shared_object_is_named() -> None:
    shutil.copy(ROOT / "tests/abi/plugin.c", "mine.so")
    assert (
        "mine.so is not a shared object that can be loaded: invalid ELF header" in plugin_refusal()
    )
