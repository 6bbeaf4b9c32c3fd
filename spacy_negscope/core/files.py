"""Reading with errors that name the file, and writing that never leaves half a file."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from .errors import NegscopeError

STDOUT = Path("-")
UNFINISHED = ".partial"  # in the name of all that is still being written
# Compressed input may grow to this many bytes, or to this many times its size if that is more.
_MOST_UNPACKED, _MOST_GROWTH = 256 * 2**20, 200


def _stop(problem: str) -> None:
    raise NegscopeError(problem)


@dataclass(frozen=True)
class Options:
    """How to read a user's files. `bad_row` gets the message for a row that cannot be read."""

    column: str = "text"
    id_column: str | None = None
    encoding: str = "utf-8"
    bad_row: Callable[[str], None] = _stop
    names: Mapping[str, str] = field(default_factory=dict)  # what those in BRAT files mean

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
            codecs.lookup(self.encoding)
        except LookupError:
            raise NegscopeError(
                f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16."
            ) from None


DEFAULTS = Options()


def suffix_of(path: Path) -> str:
    """In lower case, and that of the file inside a .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_unpacked(path: Path, size: int) -> None:
    if size > _MOST_UNPACKED and size > _MOST_GROWTH * path.stat().st_size:
        raise NegscopeError(
            f"{path} unpacks to over {_MOST_UNPACKED >> 20} MB and {_MOST_GROWTH} times its size, "
            "which is the limit. Unpack it yourself, or save it as CSV."
        )


class _Unpacking(io.RawIOBase):
    def __init__(self, path: Path):
        self.path, self.file = path, gzip.GzipFile(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self.file.readinto(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise NegscopeError(
                f"{self.path} is no whole gzip file ({error}). Copy it again."
            ) from None
        check_unpacked(self.path, self.file.tell())
        return count

    def close(self) -> None:
        self.file.close()
        super().close()


def open_bytes(path: Path) -> IO[bytes]:
    return io.BufferedReader(_Unpacking(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _codec(encoding: str) -> str:
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def wrong_encoding(encoding: str) -> str:
    return (
        f"this is not {encoding.upper()} text. Name its encoding, as in --encoding cp1252 or "
        "--encoding utf-16, or save the file as UTF-8."
    )


def is_decoded(line: str) -> bool:
    """False if it holds bytes that `raw_lines` could not decode."""
    return line.isascii() or line.encode("utf-8", "ignore").decode() == line


def decode(data: bytes, where: object, encoding: str = "utf-8") -> str:
    try:
        return data.decode(_codec(encoding))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise NegscopeError(f"{where}, line {line}: {wrong_encoding(encoding)}") from None


def read_text(path: Path, *, newline: str | None = None, encoding: str = "utf-8") -> str:
    with open_bytes(path) as file:
        return io.StringIO(decode(file.read(), path, encoding), newline).read()


def raw_lines(path: Path, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Numbered lines with their ends. Test each with `is_decoded`."""
    with io.TextIOWrapper(open_bytes(path), _codec(encoding), "surrogateescape", "") as file:
        try:
            yield from enumerate(file, 1)
        except UnicodeError:
            raise NegscopeError(f"{path}: {wrong_encoding(encoding)}") from None


def read_lines(path: Path, options: Options = DEFAULTS) -> Iterator[tuple[int, str]]:
    """Numbered lines, without their line ends."""
    for number, line in raw_lines(path, options.encoding):
        if is_decoded(line):
            yield number, line.rstrip("\r\n")
        else:
            options.bad_row(f"{path}, line {number}: {wrong_encoding(options.encoding)}")


def read_xml(path: Path) -> Element:
    try:
        with open_bytes(path) as file:
            return ElementTree.parse(file).getroot()
    except ParseError as error:
        raise NegscopeError(f"{path}: broken XML, {error}. Mend the file there.") from None
    except DefusedXmlException:
        raise NegscopeError(
            f"{path} declares XML entities, which are not read. "
            "Write their text in place, and remove the <!ENTITY> declarations."
        ) from None


def is_stream(path: Path) -> bool:
    return path == STDOUT or path.is_fifo() or path.is_char_device()


@contextmanager
def atomic(path: Path, *, compress: bool = True) -> Iterator[Path]:
    """A scratch path that replaces `path`, file or folder, if the block succeeds.

    A link is followed, and permissions are kept. A file that ends in .gz is compressed.
    """
    stream, target = is_stream(path), path.resolve()
    if not stream:
        target.parent.mkdir(parents=True, exist_ok=True)
    beside = None if stream else target.parent
    folder = Path(tempfile.mkdtemp(prefix=f"{target.name[:200]}{UNFINISHED}-", dir=beside))
    try:
        scratch = folder / "new"
        yield scratch
        if compress and path.suffix.lower() == ".gz" and scratch.is_file():
            scratch = _compressed(scratch)
        if stream:
            _pour(scratch, path)
            return
        if target.exists():
            shutil.copymode(target, scratch)
        if scratch.is_dir() and target.is_dir():
            target.rename(folder / "old")
        scratch.replace(target)
    finally:
        shutil.rmtree(folder)


def _compressed(path: Path) -> Path:
    """Without a name or a time, so that equal contents give equal bytes."""
    packed = path.with_suffix(".gz")
    with (
        path.open("rb") as source,
        packed.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) as target,
    ):
        shutil.copyfileobj(source, target)
    return packed


def _pour(scratch: Path, stream: Path) -> None:
    if scratch.is_dir():
        raise NegscopeError(f"This format is a folder, which {stream} cannot take. Name a folder.")
    with scratch.open("rb") as source:
        if stream != STDOUT:
            with stream.open("wb") as target:
                return shutil.copyfileobj(source, target)
        sys.stdout.flush()
        shutil.copyfileobj(source, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
