import os
from itertools import count, islice

import psutil
import pytest

from bonaface.batch import Worker, ordered_map
from bonaface.batch.process import head_start
from bonaface.batch.worker import InternalError
from bonaface.errors import InputError, ModelError, TableError
from tests.batch.doubles import act, crash_once


def run(words, **options):
    return ordered_map(act, words, on_failure=lambda _, cause: cause, **options)


def test_answers_keep_their_order_whichever_worker_is_first():
    words = ["slow", *(f"w{number}" for number in range(80))]
    assert list(run(words, workers=3)) == [word.upper() for word in words]


def test_each_fault_costs_one_answer():
    words = ["a", "crash", "b", "hang", "c", "unreadable", "noisy"]
    answers = list(run(words, workers=2, timeout_s=lambda word: 0.5 if word == "hang" else 60))
    assert answers == [
        "A",
        "The decoder crashed on this file, or ran out of memory.",
        "B",
        "The file could not be read within the limit of 0.5 seconds.",
        "C",
        "It is empty.",
        "NOISY",
    ]


def test_a_bug_is_never_blamed_on_the_input(capfd):
    cause = r"a bug in bonaface and not in the file: KeyError\('oops'\) in doubles.py, line"
    with pytest.raises(InternalError, match=cause) as caught:
        list(run(["bug"], workers=1))
    assert not isinstance(caught.value, InputError)
    capfd.readouterr()
    assert list(run(["bug", "bug", "a"], workers=1, survive_bugs=True)) == [*[str(caught.value)] * 2, "A"]
    assert capfd.readouterr().err.count('raise KeyError("oops")') == 1


def test_a_broken_set_up_ends_the_run():
    answers = run(["a", "no model", "b"], workers=1)
    assert next(answers) == "A"
    with pytest.raises(ModelError, match="gone"):
        next(answers)


def test_a_bad_line_does_not_cost_the_answers_before_it():
    def words():
        yield from "ab"
        raise TableError("line 3")

    answers = run(words(), workers=1)
    assert list(islice(answers, 2)) == ["A", "B"]
    with pytest.raises(TableError):
        next(answers)


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = count()
    answers = run(map(str, numbers), workers=1)
    assert list(islice(answers, 100))[-1] == "99"
    answers.close()
    assert next(numbers) < 150


def test_a_worker_that_dies_once_does_not_blame_its_input(tmp_path):
    with Worker() as worker:
        assert worker.call(crash_once, tmp_path / "marker") == "survived"


def test_closing_ends_the_process():
    with Worker() as worker:
        process = worker.call(os.getpid)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_a_head_start_goes_to_the_first_worker_and_leaves_no_process():
    def children():
        return {each.pid for each in psutil.Process().children()}

    before = children()
    with head_start("check"), Worker() as first, Worker() as second:
        (spare,) = children() - before
        assert first.call(os.getpid) == spare != second.call(os.getpid)
    with head_start("compare"):
        pass
    assert children() <= before
