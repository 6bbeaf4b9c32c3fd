"""Where the public corpora are, and proof that they are the expected bytes."""

import hashlib
import os
import shutil
import tarfile
import urllib.request
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import srsly

from spacy_negscope.core.errors import NegscopeError
from spacy_negscope.core.files import atomic

ROOT = Path(__file__).parent.parent
# For each corpus, the files that are read, and one checksum over their names and checksums.
MANIFEST: Any = srsly.read_json(ROOT / "assets" / "corpora.json")


def digest(files: list[Path], folder: Path) -> str:
    lines = (
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(folder).as_posix()}\n"
        for file in files
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _matching(folder: Path, name: str) -> list[Path]:
    found = {file for pattern in MANIFEST[name]["files"] for file in folder.glob(pattern)}
    return sorted(found, key=Path.as_posix)


@cache
def files(name: str) -> list[Path]:
    """The verified files of a corpus, from NEGSCOPE_CORPORA or else from its public address."""
    local = os.environ.get("NEGSCOPE_CORPORA")
    folder = Path(local or ROOT / "assets" / "corpora") / name
    if not local and not folder.exists():
        _fetch(name, folder)
    found = _matching(folder, name)
    if digest(found, folder) != MANIFEST[name]["sha256"]:
        remedy = "Restore it, or unset NEGSCOPE_CORPORA" if local else "Delete it to fetch it again"
        raise NegscopeError(
            f"The checksum of {folder} is wrong: among {MANIFEST[name]['files']}, found "
            f"{len(found)} files of {MANIFEST[name]['count']}, or one has changed. {remedy}."
        )
    return found


def is_present(name: str) -> bool:
    """For our samples of NegEx and Open-i, which have no public address."""
    local = os.environ.get("NEGSCOPE_CORPORA")
    return bool(local) and (Path(local or "") / name).exists()


def _download(name: str) -> Path:
    """The asset of project.yml that has this file name."""
    project: Any = srsly.read_yaml(ROOT / "project.yml")
    asset = next(item for item in project["assets"] if item["dest"].endswith(name))
    path = ROOT / asset["dest"]
    if not path.exists():
        print(f"Downloading {asset['url']}")
        with (
            atomic(path, compress=False) as scratch,
            urllib.request.urlopen(asset["url"], timeout=60) as response,
            scratch.open("wb") as file,
        ):
            shutil.copyfileobj(response, file)
    return path


def _unpack(archive: Path, paths: list[str], folder: Path) -> None:
    """Only plain files are taken, so no link or odd name can lead out of the folder."""
    with tarfile.open(archive) as tar:
        for member in tar:
            inner = Path(*PurePosixPath(member.name).parts[1:])
            root = next((path for path in paths if inner.is_relative_to(path)), None)
            if root and member.isfile() and ".." not in inner.parts and not inner.anchor:
                target = folder / inner.relative_to(root)
                target.parent.mkdir(parents=True, exist_ok=True)
                with tar.extractfile(member) as source:  # type: ignore[union-attr]
                    target.write_bytes(source.read())


def _fetch(name: str, folder: Path) -> None:
    entry = MANIFEST[name]
    try:
        with atomic(folder) as scratch:
            scratch.mkdir()
            if "archive" in entry:
                _unpack(_download(entry["archive"]), entry["paths"], scratch)
            for file in entry["files"] if "archive" not in entry else ():
                shutil.copy(_download(file), scratch)
    except (OSError, tarfile.TarError) as error:
        raise NegscopeError(
            f"Cannot get {name} ({error}). Delete its file in assets/downloads, if there is one, "
            "and try again, or set NEGSCOPE_CORPORA to a folder that holds the corpora."
        ) from None
