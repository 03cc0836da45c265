import concurrent.futures
import threading

import numpy as np
import pytest

from jaxtts import cores
from jaxtts.cores import in_halves, one_blas_thread
from tests.support import python


def blas_threads():
    return {library.num_threads for library in cores._libraries()}


@pytest.mark.parametrize("frames", [1, 95, 96, 301])
def test_halves_join_into_the_whole(frames):
    signal = np.random.RandomState(0).normal(size=frames)

    def blurred(first, last):
        return np.convolve(signal[first:last], np.ones(7))[3:-3]

    np.testing.assert_allclose(in_halves(blurred, frames, 3), blurred(0, frames))


def test_blas_gets_its_threads_back_when_the_last_caller_leaves():
    before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
    with concurrent.futures.ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        second.__enter__()
        other.submit(first.__exit__, None, None, None).result()
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_the_halves_run_at_once_and_an_error_in_either_reaches_the_caller():
    meeting = threading.Barrier(2, timeout=30)

    def work(first, last):
        meeting.wait()
        return np.zeros(last - first) + 1 // (first == 0)

    with pytest.raises(ZeroDivisionError):
        in_halves(work, 200, 3)


def test_it_works_after_a_fork_and_after_the_main_thread_has_ended():
    program = """
import os, threading, numpy
from jaxtts.cores import in_halves
def count(): print(len(in_halves(numpy.arange, 200, 3)), flush=True)
count()
if not os.fork(): count(); os._exit(0)
os.wait()
threading.Thread(target=lambda: (threading.main_thread().join(), count())).start()
"""
    assert python("-c", program).stdout.split() == ["200"] * 3
