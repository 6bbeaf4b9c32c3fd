"""Long jobs: stopping, resuming, bad rows and worker processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="it sends signals")


def lines(count):
    return [json.dumps({"id": n, "text": f"No rash on day {n}."}) + "\n" for n in range(count)]


@pytest.fixture
def start(tmp_path):
    """Starts a job in a process group of its own, and returns once some of its work is safe."""
    jobs = []

    def run(*args):
        command = [sys.executable, "-m", "spacy_negscope", *map(str, args)]
        jobs.append(
            job := subprocess.Popen(
                command, stderr=subprocess.PIPE, text=True, start_new_session=True
            )
        )
        while not any(path.read_bytes().count(b"\n") > 1 for path in tmp_path.glob("*.partial")):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.01)
        return job

    yield run
    for job in jobs:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)


@posix
@pytest.mark.parametrize(
    ("command", "name", "stop"),
    [
        ("annotate", "a.jsonl", "SIGINT"),
        ("mentions", "a.csv", "SIGTERM"),
        ("mentions", "a.xlsx", "SIGKILL"),
    ],
)
def test_a_stopped_job_resumes_to_the_same_bytes(start, negscope, tmp_path, command, name, stop):
    (source := tmp_path / "in.jsonl").write_text("".join(lines(3000)))
    (tmp_path / "terms.txt").write_text("rash")
    args = [command, source, *["--terms", tmp_path / "terms.txt"] * (command == "mentions"), "-o"]
    job = start(*args, tmp_path / name, "-n", 2)
    job.send_signal(getattr(signal, stop))
    message = job.communicate(timeout=60)[
        1
    ]  # which waits for the workers too, as they share the pipe
    partial = tmp_path / f"{name}.partial"
    assert job.returncode and (stop == "SIGKILL" or str(partial) in message)
    assert partial.stat().st_mode & 0o077 == 0 and not (tmp_path / name).exists()
    assert (
        "settings changed"
        in negscope(*args, tmp_path / name, "--resume", "--mode", "fast", fails=True).err
    )
    assert "Resuming after 0" not in negscope(*args, tmp_path / name, "--resume").err
    negscope(*args, tmp_path / f"whole_{name}")
    assert (tmp_path / name).read_bytes() == (tmp_path / f"whole_{name}").read_bytes()
    assert not partial.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_killed_worker_ends_the_job(start, tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(lines(50_000)))
    job = start("annotate", tmp_path / "in.jsonl", "-o", tmp_path / "a.jsonl", "-n", 2)
    with open(f"/proc/{job.pid}/task/{job.pid}/children") as children:
        os.kill(int(children.read().split()[0]), signal.SIGKILL)
    assert "A worker process died" in job.communicate(timeout=60)[1]


@pytest.mark.parametrize("processes", [1, 2])
def test_bad_rows_stop_the_job_or_are_named_and_counted(negscope, tmp_path, processes):
    content = [*lines(300), '{"text": NaN}\n', "{broken\n", *lines(2)]
    (source := tmp_path / "in.jsonl").write_text("".join(content))
    args = ["annotate", source, "-o", tmp_path / "a.jsonl", "-n", processes]
    message = negscope(*args, fails=True).err
    assert "in.jsonl, line 301" in message and "a.jsonl.partial" in message
    source.write_text("".join(content[1:]))
    assert "input changed" in negscope(*args, "--resume", fails=True).err
    source.write_text("".join(content))
    message = negscope(*args, "--resume", "--skip-errors").err
    assert all(part in message for part in ("after 256", "line 301", "line 302", "2 bad rows"))
    assert len((tmp_path / "a.jsonl").read_text().splitlines()) == 302


@posix
def test_a_closed_pipe_ends_the_job(tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(lines(50_000)))
    command = [sys.executable, "-m", "spacy_negscope", "annotate", tmp_path / "in.jsonl", "-n", "2"]
    job = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert job.stdout.readline() == b"No rash on day 0.\n"
    job.stdout.close()
    assert job.stderr.read() == b"" and job.wait(timeout=60) == 1
