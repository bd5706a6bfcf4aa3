"""A read-only tree of files in memory, and imports from it.

It holds the attachments under their relative names, and the standard library.
"""

import builtins
import io
import marshal
import os
import posixpath
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.resources.abc import Traversable, TraversableResources
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import IO, Any

STANDARD, PACKAGES = "/python", "site-packages"
UNWANTED = {"test", "idlelib", "tkinter", "turtledemo", "ensurepip", "pydoc_data"}

_files: dict[str, Callable[[], bytes]] = {}
_folders: dict[str, set[str]] = {}
_open = builtins.open


def add(path: str, read: Callable[[], bytes]) -> None:
    _files[path] = read
    while path.strip("/"):
        path, name = posixpath.split(path)
        _folders.setdefault(path, set()).add(name)


def keep(folder: Path, name: str) -> None:
    """Copies a folder that exists only while the interpreter is built. Code is compiled."""
    for file in folder.iterdir():
        path = f"{name}/{file.name}"
        if file.is_dir():
            if file.name not in UNWANTED and file.name != "__pycache__":
                keep(file, path)
            continue
        content = file.read_bytes()
        if file.suffix == ".py":
            content = marshal.dumps(compile(content, path, "exec", dont_inherit=True))
        add(path, partial(zlib.decompress, zlib.compress(content)))


def take_over() -> None:
    """From here on, imports and `open` see only this tree."""
    sys.path[:] = ["", STANDARD, PACKAGES]
    sys.meta_path[-1] = Finder()
    builtins.open = io.open = open_file  # type: ignore[assignment]


def open_file(file: Any, mode: str = "r", *args: Any, **options: Any) -> IO[Any]:
    path = "" if isinstance(file, int) else posixpath.normpath(os.fsdecode(file))
    if path not in _files or not set(mode) <= set("rbt"):
        return _open(file, mode, *args, **options)
    content = io.BytesIO(_files[path]())
    return content if "b" in mode else io.TextIOWrapper(content, *args[1:], **options)


class File(Traversable, TraversableResources):
    """For `importlib.resources` and `importlib.metadata`."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> File:
        return File(posixpath.dirname(self.path))

    def files(self) -> File:
        return self

    def is_dir(self) -> bool:
        return self.path in _folders

    def is_file(self) -> bool:
        return self.path in _files

    def iterdir(self) -> Iterator[File]:
        return map(self.joinpath, sorted(_folders.get(self.path, ())))

    def joinpath(self, *names: str | os.PathLike[str]) -> File:
        return File(posixpath.normpath(posixpath.join(self.path, *names)))

    def open(self, mode: str = "r", *args: Any, **options: Any) -> IO[Any]:
        if not self.is_file():
            raise FileNotFoundError(self.path)
        return open_file(self, mode, *args, **options)

    def read_bytes(self) -> bytes:
        return bytes(self.open("rb").read())

    def read_text(self, encoding: str | None = None, errors: str | None = None) -> str:
        return str(self.open(encoding=encoding, errors=errors).read())


class Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return File(path).read_bytes()

    def get_code(self, _: str) -> CodeType:
        content = self.get_data(self.path)
        if self.path.startswith(STANDARD):
            code: CodeType = marshal.loads(content)
            return code
        return compile(content, self.path, "exec", dont_inherit=True)

    def get_source(self, name: str) -> str | None:
        return None if self.path.startswith(STANDARD) else super().get_source(name)

    def get_resource_reader(self, _: str | None = None) -> Any:
        return File(self.path).parent


def spec(name: str, path: str, folder: str | None = None) -> ModuleSpec:
    loader, locations = Loader(name, path), None if folder is None else [folder]
    found = spec_from_file_location(
        name, loader=loader, submodule_search_locations=locations
    )
    assert found is not None
    return found


class Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = portions = []
        for root in sys.path if path is None else path:
            base = File(root).joinpath(name.rpartition(".")[2]).path
            if f"{base}/__init__.py" in _files:
                return spec(name, f"{base}/__init__.py", base)
            if f"{base}.py" in _files:
                return spec(name, f"{base}.py")
            if f"{base}.so" in _files:
                raise ImportError(
                    f"{name} is native code, which cannot run in a sandbox. "
                    "Use a package that is written in Python alone"
                )
            portions.extend([base] * (base in _folders))
        return namespace if portions else None

    def find_distributions(self, context: Any) -> Iterator[object]:
        from importlib.metadata import PathDistribution

        wanted = (context.name or "").lower().replace("-", "_").replace(".", "_")
        for folder in File(PACKAGES).iterdir():
            name = folder.name.partition("-")[0].lower().replace(".", "_")
            if folder.name.endswith(".dist-info") and wanted in ("", name):
                yield PathDistribution(folder)  # type: ignore[arg-type]
