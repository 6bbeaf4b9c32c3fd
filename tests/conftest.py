import os
import sys

import pytest
from helpers import TRAINING, pipeline, tiny_encoder
from spacy.tokens import Span

from spacy_negscope.cli import main


@pytest.fixture(scope="session")
def nlp():
    return pipeline()


@pytest.fixture(scope="session")
def with_contexts():
    return pipeline(context=True)


@pytest.fixture(autouse=True)
def no_peer_extensions():
    yield
    for name in (
        "negex",
        "is_negated",
        "is_uncertain",
        "is_family",
        "is_historical",
        "is_hypothetical",
    ):
        if Span.has_extension(name):
            Span.remove_extension(name)


@pytest.fixture
def negscope(monkeypatch, capsys):
    """Runs the command, and returns its output. With fails=True it must exit with a message."""

    def run(*args, fails=False):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["negscope", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        captured = capsys.readouterr()
        assert bool(stop.value.code) == fails, captured.err
        return captured

    return run


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("NEGSCOPE_CORPORA"):
        pytest.skip("NEGSCOPE_CORPORA is not set")
    from scripts import corpora

    return corpora


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    words = {word.strip(".,") for record in TRAINING for word in record.text.lower().split()}
    return tiny_encoder(tmp_path_factory.mktemp("bert"), words)
