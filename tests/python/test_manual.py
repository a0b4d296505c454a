"""The README and docs/: their examples work, and what they name exists."""

import ast
import fnmatch
import functools
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from bench import figures
from manual import PAGES, PYTHON_NAMES, TORCH_NAMES, Page, commands_of, furnish
from support import BUILD, ROOT, command, command_json, install
from test_mpi import MPIRUN

# Commands that the pages show and this file does not run. Their flags are still checked.
NOT_RUN = {
    r"\./dev |meson test": "they run these tests, or the benchmark",
    r"pip install|meson (setup|install)|ninja ": "each is a whole build; see test_install.py",
    r"fresh_root\.sh": "it needs root, and makes a whole system",
    r"--pipeline gpu|plait-gpu": "they need a GPU; test_gpu.py uses the stand-in",
}
if not (BUILD / "plugins" / "mpi.so.transport").exists():
    NOT_RUN["mpirun"] = "this build has no MPI"

# Its commands make one script, which test_experiments.py runs on the model that it names.
TUTORIAL = Page(ROOT / "docs" / "experiments.md")

# Of two equal flags the last counts, so these cut whatever budget a page gives.
SHELL_FUNCTIONS = f"""
plait() {{
    case $1 in
    ab | bench | tune) command plait "$@" --seconds 0 ;;
    check-plugin) command plait "$@" --cases 10 ;;
    *) command plait "$@" ;;
    esac
}}
mpirun() {{ shift 2 && command {shlex.join(MPIRUN)} "$@"; }}
"""

Shell = Callable[..., str]


def pages_with(*languages: str) -> pytest.MarkDecorator:
    chosen = [page for page in PAGES if page.blocks(*languages) and page != TUTORIAL]
    return pytest.mark.parametrize("page", chosen, ids=str)


each_page = pytest.mark.parametrize("page", PAGES, ids=str)


# ---- Examples


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return install(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def furnished(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("furnished")
    furnish(folder)
    return folder


@pytest.fixture
def shell(prefix: Path, furnished: Path, folder: Path) -> Shell:
    """Runs commands among the stand-in files, with Plait installed, and gives what they print."""
    shutil.copytree(furnished, folder, symlinks=True, dirs_exist_ok=True)
    path = [f"{prefix}/bin", os.path.dirname(sys.executable), *os.get_exec_path()]
    environment = {**os.environ, "PATH": ":".join(path), "PYTHONPATH": str(BUILD / "python")}

    def run(*commands: str, may_fail: bool = False) -> str:
        script = SHELL_FUNCTIONS + "".join(f"{{ {each}; }} || exit\n" for each in commands)
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1 {script}"],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
            timeout=300,
        )
        assert may_fail or done.returncode == 0, done.stdout
        return done.stdout

    return run


def program_name(block: str) -> str | None:
    """A block of C is a whole program if its first line names its file."""
    found = re.match(r"/\* (\w+\.c) \*/\n", block)
    return found[1] if found else None


@pages_with("sh")
def test_the_commands_run(page: Page, shell: Shell) -> None:
    for block in page.blocks("c"):
        if name := program_name(block):
            Path(name).write_text(block)
            assert f"cc {name}" in "".join(page.blocks("sh"))
    commands = commands_of("".join(page.blocks("sh")))
    shell(*(each for each in commands if not re.search("|".join(NOT_RUN), each)))


@pages_with("console")
def test_the_commands_print_what_is_shown(page: Page, shell: Shell) -> None:
    def without_numbers(text: str) -> list[str]:
        """Sorted, since a pipe does not keep the order between stdout and stderr."""
        return sorted(re.sub(r" *-?\d[\d.]*( [kM]B)? *", "0", text).splitlines())

    for block in page.blocks("console"):
        said = shell(*re.findall(r"^\$ (.*)", block, re.MULTILINE), may_fail=True)
        assert without_numbers(said) == without_numbers(re.sub(r"(?m)^\$ .*\n", "", block))


def python_of(page: Page, with_torch: bool) -> list[str]:
    blocks = page.blocks("python")
    return [b for b in blocks if ("torch" in b or "torch" in page.path.name) == with_torch]


@pytest.mark.parametrize("page", [page for page in PAGES if python_of(page, False)], ids=str)
def test_the_python_runs(page: Page, shell: Shell) -> None:
    Path("example.py").write_text("\n".join([PYTHON_NAMES, *python_of(page, False)]))
    shell("python example.py")


def test_the_python_for_pytorch_runs(shell: Shell) -> None:
    """All pages share one process, since importing PyTorch is slow."""
    program = "\n".join([TORCH_NAMES, *(b for page in PAGES for b in python_of(page, True))])
    ast.parse(program)
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed, so only the syntax was checked")
    Path("example.py").write_text(program)
    shell("python example.py")


@pages_with("c")
def test_the_c_compiles_without_a_warning(page: Page, shell: Shell) -> None:
    for block in page.blocks("c"):
        Path("example.c").write_text(block)
        shell(
            "cc -fsyntax-only -Werror -Wall -Wno-unused-function $(plait config --cflags) example.c"
        )


@pages_with("ini")
def test_the_pipelines_run_a_model(page: Page, shell: Shell) -> None:
    for block in page.blocks("ini"):
        Path("example.ini").write_text(block)
        assert "logits" in shell("plait run model.onnx --pipeline example.ini")


def test_the_graph_text_parses_and_runs(shell: Shell) -> None:
    (block,) = Page(ROOT / "docs" / "graph-text.md").blocks("")
    Path("example.txt").write_text(block)
    assert "other_name" in shell("plait run example.txt --shape x=3x4")


# ---- Names


@functools.cache
def usages() -> dict[str, str]:
    """The help of each program that the pages call, by the words that call it."""
    names = re.findall(r"^  ([a-z-]+)  +[A-Z]", command("--help").stdout, re.MULTILINE)
    found = {f"plait {name}": command(name, "--help").stdout for name in names}
    return found | {"dev bench": (ROOT / "bench" / "__main__.py").read_text()}


def flags_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def keys_of(section: str) -> list[str]:
    if section == "pipeline":
        return Page(ROOT / "docs" / "pipelines.md").quoted()
    options = (ROOT / "docs" / "options.md").read_text().split(f"## `[{section}]`")[1]
    return re.findall(r"^\| `(\w+)`", options.split("## ")[0], re.MULTILINE)


def code_of(page: Page) -> list[str]:
    return [*page.quoted(), *commands_of("".join(page.blocks("sh")))]


@each_page
def test_the_flags_exist(page: Page) -> None:
    for text in code_of(page):
        if text.startswith("--"):
            assert flags_in(text) <= flags_in(" ".join(usages().values())) | {"--version"}
        calls = re.findall(r"(?<!import )\b(plait [a-z][a-z-]+|dev bench)([^&|)]*)", text)
        for program, words in calls:
            assert flags_in(words) <= flags_in(usages()[program]), text


@each_page
def test_the_tasks_and_settings_exist(page: Page) -> None:
    code = "\n".join(code_of(page))
    for task in re.findall(r"\./dev (\w+)", code):
        assert f"task_{task}()" in (ROOT / "dev").read_text()
    for option in re.findall(r"-D(\w+)=", code):
        assert f"'{option}'" in (ROOT / "meson_options.txt").read_text()
    for section, key in re.findall(r"--(?:set|set-[ab]|try) '?([a-z_]+)\.(\w+)=", code):
        assert key in keys_of(section)


@each_page
def test_the_links_lead_somewhere(page: Page) -> None:
    for link in page.links():
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.path.parent / name if name else page.path
            assert target.exists(), link
            assert not anchor or anchor in Page(target).anchors(), link


@functools.cache
def sources() -> list[Path]:
    folders = [f for f in ROOT.iterdir() if not re.match(r"\.(?!ci)|build|dist", f.name)]
    return [path for folder in folders for path in [folder, *folder.rglob("*")]]


PATH = re.compile(r"\.?[a-z_][a-z_\d./*-]*(/[a-z_\d.*-]*|\.(c|cc|h|py|sh|toml))")
# Those that a page may name though neither the repository nor an installation has them.
ELSEWHERE = re.compile(r"build|dist/|plait/(bin|lib|include)$|plait-\*|cudnn\.h")


@each_page
def test_the_paths_exist(page: Page, prefix: Path) -> None:
    """A path may leave out its first folders."""
    known = [str(path) for path in [*sources(), *prefix.rglob("*")]]
    for text in page.quoted():
        if PATH.fullmatch(text) and not ELSEWHERE.match(text):
            assert fnmatch.filter(known, f"*/{text.rstrip('/')}"), text


@functools.cache
def c_names() -> set[str]:
    files = [path for path in sources() if path.suffix in (".c", ".h", ".py")]
    return {name for path in files for name in re.findall(r"(?i)plait_\w+", path.read_text())}


@each_page
def test_the_c_names_and_variables_exist(page: Page) -> None:
    assert set(re.findall(r"\b(?:plait|PLAIT)_\w+", " ".join(page.quoted()))) <= c_names()


# ---- Nothing is left out


def quoted_in(*names: str) -> set[str]:
    return {text for name in names for text in Page(ROOT / "docs" / name).quoted()}


def test_the_index_lists_every_page() -> None:
    index = Page(ROOT / "docs" / "README.md")
    assert {page.path.name for page in PAGES} - {"README.md"} <= set(index.links())


def test_the_c_reference_names_every_function() -> None:
    headers = [ROOT / "kernel/include/plait/plait.h", ROOT / "tools/include/plait/train.h"]
    text = "".join(header.read_text() for header in headers)
    functions = set(re.findall(r"^(?:PLAIT_API|static inline) [^(]*?(\w+)\(", text, re.MULTILINE))
    assert len(functions) > 40
    assert functions <= quoted_in("c.md")


def test_every_command_plugin_pipeline_and_rule_is_described() -> None:
    commands = {" ".join(text.split()[:2]) for text in quoted_in("command.md")}
    assert set(usages()) - {"dev bench"} <= commands
    plugins = command_json("plugins")["plugins"]
    shipped = [each["name"] for each in plugins] + [p.stem for p in (ROOT / "conf").glob("*.ini")]
    assert set(shipped) <= quoted_in("pipelines.md")
    skips = [o for each in plugins for o in each["options"] if o["key"] == "skip"]
    assert {rule for o in skips for rule in o["choices"]} <= quoted_in("passes.md", "quantised.md")


def test_the_chart_and_the_readmes_figures_are_current() -> None:
    """To make it so: python3 -m bench.figures"""
    assert figures.headlines() in figures.README.read_text()
    assert figures.chart() == figures.CHART.read_text()
