"""Reading with errors that name the file, and writing that never leaves half a file."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from .errors import NegscopeError


@contextmanager
def decoding(path: Path | str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        data = Path(path).read_bytes() if isinstance(path, Path) else error.object
        line = len(data.decode("utf-8", "replace").partition("\ufffd")[0].split("\n"))
        raise NegscopeError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None


def read_text(path: Path, *, newline: str | None = None) -> str:
    with decoding(path), path.open(encoding="utf-8-sig", newline=newline) as file:
        return file.read()


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines, without their line ends."""
    with decoding(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            yield number, line.rstrip("\n")


def read_xml(path: Path) -> Element:
    try:
        return ElementTree.parse(path).getroot()
    except ParseError as error:
        raise NegscopeError(f"{path}: broken XML, {error}. Mend the file there.") from None
    except DefusedXmlException:
        raise NegscopeError(
            f"{path} declares XML entities, which are not read. "
            "Write their text in place, and remove the <!ENTITY> declarations."
        ) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path`, file or folder, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=".negscope-", dir=path.parent))
    try:
        scratch = folder / "new"
        yield scratch
        if scratch.is_dir() and path.is_dir():
            path.rename(folder / "old")
        scratch.replace(path)
    finally:
        shutil.rmtree(folder)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
