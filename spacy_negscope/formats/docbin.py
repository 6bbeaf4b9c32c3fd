"""spaCy's DocBin."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin

from ..core.errors import NegscopeError
from ..core.files import Options, atomic, open_bytes
from ..core.records import Record
from ..pipeline.packing import speed_up_msgpack
from ..pipeline.storage import read_record, write_record
from .tokens import english


def read_docs(path: Path) -> Iterator[Doc]:
    speed_up_msgpack()
    with open_bytes(path) as file:
        data = file.read()
    try:
        docs = DocBin(store_user_data=True).from_bytes(data)
    except (ValueError, KeyError, TypeError, zlib.error):
        raise NegscopeError(f"{path} is no DocBin, or is cut short. Write it again.") from None
    return docs.get_docs(english().vocab)


def read(path: Path, options: Options) -> Iterator[Record]:
    for number, doc in enumerate(read_docs(path), 1):
        try:
            yield read_record(doc)
        except NegscopeError as error:
            options.bad_row(f"{path}, Doc {number}: {error}")


def to_doc(record: Record) -> Doc:
    return write_record(english().tokenizer(record.text), record)


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    speed_up_msgpack()
    docs = DocBin(["ORTH", "SENT_START"], store_user_data=True, docs=map(to_doc, records))
    with atomic(path) as scratch:
        docs.to_disk(scratch)
    return Counter()
