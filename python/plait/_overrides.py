"""Loading a model again, with some of its initializers as inputs."""

import os

from plait._core import Error, Model


class Reloader:
    """Remembers how a model was loaded, and from which state of its file."""

    def __init__(
        self, path: bytes | None, pipeline: bytes | None, threads: int, settings: tuple[bytes, ...]
    ) -> None:
        self._path = path and os.path.abspath(path)
        self._stamp = self._stamp_now()
        self._pipeline, self._threads, self._settings = pipeline, threads, settings

    def load(self, first: Model, names: frozenset[str]) -> Model:
        if self._stamp_now() != self._stamp:
            raise Error(
                f"{os.fsdecode(self._path or b'')} has changed since it was loaded, so its "
                "initializers cannot be overridden"
            )
        words = " ".join("".join(f"%{byte:02X}" for byte in os.fsencode(name)) for name in names)
        settings = (*self._settings, f"onnx.override={words}".encode())
        content = None if self._path else first.content()
        return Model(self._path, content, self._pipeline, self._threads, settings)

    def _stamp_now(self) -> tuple[int, ...]:
        try:
            status = os.stat(self._path or b"")
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns
