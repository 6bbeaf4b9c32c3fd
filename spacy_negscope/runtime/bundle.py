"""The files of an exported model, checked against their checksums."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import NegscopeError
from ..core.files import atomic
from ..lang import ENGLISH, profile_of

FORMAT, OLDEST_FORMAT = 3, 2
META, TOKENIZER, GATE = "meta.json", "tokenizer.json", "gate.npy"
ENCODER, CUES, SCOPES = "encoder.onnx", "cues.onnx", "scopes.onnx"
TOK2VEC, TOK2VEC_CONFIG = "tok2vec.msgpack", "tok2vec.json"
SMALL = "small_"  # before the names of the small model's three graphs
_REMEDY = "Copy the folder again, or write it anew with `negscope export`."


def locate(path: str | Path | None, language: str = "en") -> Path:
    if path not in (None, "bundled"):
        return Path(path or "")
    return profile_of(language).model or Path(ENGLISH.model or "")


def read_meta_in(folder: Path) -> dict[str, Any]:
    if not (folder / META).is_file():
        raise NegscopeError(
            f"{folder} is no exported model: it has no {META}. "
            "Name a folder that `negscope export` or `negscope finetune` wrote."
        )
    return read_meta({META: (folder / META).read_bytes()}, folder)


def read(folder: Path) -> dict[str, bytes]:
    names = read_meta_in(folder)["files"]
    files = {META: (folder / META).read_bytes()}
    for name in names:
        if Path(name).name != name or not (folder / name).is_file():
            raise NegscopeError(f"The model in {folder} lacks {name}. {_REMEDY}")
        files[name] = (folder / name).read_bytes()
    verify(files, folder)
    return files


def read_meta(files: Mapping[str, bytes], where: object = "this pipeline") -> dict[str, Any]:
    try:
        meta = json.loads(files[META])
        version, _ = meta["negscope_model"], dict(meta["files"])
    except (ValueError, KeyError, TypeError):
        raise NegscopeError(
            f"The {META} in {where} is corrupt, or not that of an exported model. {_REMEDY}"
        ) from None
    if version not in range(OLDEST_FORMAT, FORMAT + 1):
        remedy = "Export it again from its pipeline." if version == 1 else "Upgrade spacy-negscope."
        raise NegscopeError(f"The model in {where} has format {version}. {remedy}")
    return meta


def verify(files: Mapping[str, bytes], where: object = "this pipeline") -> None:
    for name, checksum in read_meta(files, where)["files"].items():
        if hashlib.sha256(files.get(name, b"")).hexdigest() != checksum:
            raise NegscopeError(f"{name} in {where} is corrupt: its checksum is wrong. {_REMEDY}")


def seal(files: Mapping[str, bytes], meta: Mapping[str, Any]) -> dict[str, bytes]:
    """The files with a meta.json that lists them."""
    checksums = {n: hashlib.sha256(data).hexdigest() for n, data in files.items() if n != META}
    stamped = {**meta, "negscope_model": FORMAT, "files": checksums}
    return {**files, META: json.dumps(stamped, indent=1, sort_keys=True).encode() + b"\n"}


def small_part(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The small model, as the files of a model of its own. There are none if it has none."""
    meta = read_meta(files)
    if "small" not in meta:
        return {}
    own = {name: files[SMALL + name] for name in (ENCODER, CUES, SCOPES)}
    shared = {key: meta[key] for key in meta.keys() - {"small", "calibration"}}
    return seal({**own, TOKENIZER: files[TOKENIZER]}, {**shared, **meta["small"]})


def check_target(folder: Path) -> None:
    """Refuse to replace a folder that holds anything but an exported model."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        meta = folder / META
        own = meta.is_file() and b'"negscope_model"' in meta.read_bytes()
        if not own or {f.name for f in folder.iterdir()} - {
            META,
            *json.loads(meta.read_bytes())["files"],
        }:
            raise NegscopeError(f"{folder} holds other files than a model's. Name a new folder.")


def write(files: Mapping[str, bytes], folder: Path) -> None:
    check_target(folder)
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name, data in files.items():
            (scratch / name).write_bytes(data)
