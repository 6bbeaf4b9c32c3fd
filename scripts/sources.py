"""Where the public corpora are, and proof that they are the expected bytes."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import urllib.request
from functools import cache
from pathlib import Path
from typing import Any

import srsly

from spacy_negscope.errors import NegscopeError
from spacy_negscope.files import atomic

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


def _fetch(name: str, folder: Path) -> None:
    """Unpack a corpus from the archive that project.yml lists, downloading that if need be."""
    project: Any = srsly.read_yaml(ROOT / "project.yml")
    entry = MANIFEST[name]
    asset = next(item for item in project["assets"] if item["dest"].endswith(entry["archive"]))
    archive = ROOT / asset["dest"]
    try:
        if not archive.exists():
            print(f"Downloading {asset['url']}")
            with (
                atomic(archive) as scratch,
                urllib.request.urlopen(asset["url"], timeout=60) as response,
                scratch.open("wb") as file,
            ):
                shutil.copyfileobj(response, file)
        with tarfile.open(archive) as tar, tempfile.TemporaryDirectory() as unpacked:
            tar.extractall(unpacked, filter="data")
            with atomic(folder) as scratch:
                for path in entry["paths"]:
                    shutil.copytree(
                        next(Path(unpacked).iterdir()) / path, scratch, dirs_exist_ok=True
                    )
    except (OSError, tarfile.TarError) as error:
        raise NegscopeError(
            f"Cannot get {name} from {asset['url']} ({error}). Delete {archive} if it exists and "
            "try again, or set NEGSCOPE_CORPORA to a folder that holds the corpora."
        ) from None
