"""spaCy's DocBin."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin

from ..annotation import read_record, write_record
from ..errors import NegscopeError
from ..files import atomic
from ..records import Record
from .tokens import english


def read(path: Path) -> Iterator[Record]:
    try:
        docs = DocBin(store_user_data=True).from_bytes(path.read_bytes())
    except (ValueError, KeyError, TypeError, zlib.error):
        raise NegscopeError(f"{path} is no DocBin, or is cut short. Write it again.") from None
    for number, doc in enumerate(docs.get_docs(english().vocab), 1):
        try:
            yield read_record(doc)
        except NegscopeError as error:
            raise NegscopeError(f"{path}, Doc {number}: {error}") from None


def to_doc(record: Record) -> Doc:
    return write_record(english().tokenizer(record.text), record)


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    docs = DocBin(["ORTH", "SENT_START"], store_user_data=True, docs=map(to_doc, records))
    with atomic(path) as scratch:
        docs.to_disk(scratch)
    return Counter()
