"""Standing in for the package `onnxruntime`, for code that imports it by name."""

import importlib.machinery
import importlib.metadata
import importlib.util
import os
import pathlib
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType

import plait
from plait import _errors

# The release whose interface this package follows.
VERSION = "1.32.0"

_NAME = "onnxruntime"
_INNER_MODULES = (
    "capi",
    "capi._pybind_state",
    "capi.onnxruntime_inference_collection",
    "capi.onnxruntime_pybind11_state",
)


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        metadata = f"Metadata-Version: 2.1\nName: {_NAME}\nVersion: {VERSION}\n"
        return metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> pathlib.Path:
        return pathlib.Path(plait.__file__).parent / path


class _Finder(importlib.metadata.DistributionFinder):
    """Answers those who ask importlib.metadata whether the package is installed."""

    def find_spec(self, *_: object) -> None:
        return None

    def find_distributions(
        self,
        context: importlib.metadata.DistributionFinder.Context = (
            importlib.metadata.DistributionFinder.Context()  # noqa: B008 (as in the base class)
        ),
    ) -> Iterator[_Distribution]:
        if context.name == _NAME:
            yield _Distribution()


def _interface() -> dict[str, object]:
    names: dict[str, object] = {name: getattr(plait, name) for name in plait.__all__}
    names |= {name: type(name, (plait.Error,), {}) for name in _errors.UNRAISED}
    return names | {
        "NotImplemented": _errors.Unsupported,
        "Session": plait.InferenceSession,
        "__version__": VERSION,
        "get_version_string": lambda: VERSION,
    }


def _module(name: str, names: Mapping[str, object], folders: list[str]) -> ModuleType:
    spec = importlib.machinery.ModuleSpec(name, None, origin=plait.__file__)
    spec.submodule_search_locations = folders
    module = importlib.util.module_from_spec(spec)
    vars(module).update(names, __file__=plait.__file__, __doc__="Plait, in ONNX Runtime's place.")
    return module


def _rebind(successors: Mapping[int, object]) -> None:
    """In all modules, replaces each global that is one of the old objects, known by their ids."""
    for module in list(sys.modules.values()):
        # A lazy module's own __getattribute__ would import it.
        if issubclass(type(module), ModuleType):
            names = ModuleType.__getattribute__(module, "__dict__")
            names.update(
                {k: successors[id(v)] for k, v in list(names.items()) if id(v) in successors}
            )


def replace() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    # The tools that an installed ONNX Runtime has in Python, such as its quantiser, still import.
    installed = importlib.machinery.PathFinder.find_spec(_NAME)
    folders = list(installed.submodule_search_locations or []) if installed else []
    names = _interface()
    ours = {_NAME: _module(_NAME, names, folders)}
    for name in (f"{_NAME}.{inner}" for inner in _INNER_MODULES):
        parent, _, child = name.rpartition(".")
        ours[name] = _module(name, names, [])
        setattr(ours[parent], child, ours[name])

    theirs = {name: old for name in ours if (old := sys.modules.get(name))}
    # Held here until all are replaced, so that no id is used anew.
    pairs: list[tuple[object, object]] = [(old, ours[name]) for name, old in theirs.items()]
    for old in theirs.values():
        pairs += [(v, names[k]) for k, v in vars(old).items() if k in names and callable(v)]
    for name, tool in list(sys.modules.items()):
        parent, _, child = name.rpartition(".")
        if parent == _NAME and name not in ours:
            setattr(ours[_NAME], child, tool)
    sys.modules.update(ours)
    sys.meta_path.append(_Finder())
    if pairs:
        _rebind({id(old): new for old, new in pairs})
