"""Things that go wrong with a stack. Each ends with the parts started again, as an init system would."""

import contextlib
import sqlite3
import time

import psutil

from foldwise.queue.broker import make_celery, wake
from tests.harness.processes import for_each, kill_all
from tests.harness.stacks import Team


def kill_a_fitter(stack, random):
    kill_all(random.sample(fitters := stack.fitters(), min(1, len(fitters))))


def kill_a_worker(stack, random):
    """Its main process alone: the pool has to notice."""
    kill_all(random.sample(workers := stack.workers(), min(1, len(workers))))
    time.sleep(0.1)
    _start_what_ended(stack)


def stop_a_worker(stack, random):
    for worker in random.sample(workers := stack.workers(), min(1, len(workers))):
        for_each([worker], psutil.Process.terminate)
        for process in stack.processes:
            if process.popen.pid == worker.pid:
                process.popen.wait(20)
    _start_what_ended(stack)


def kill_the_api(stack, _random):
    stack.api.popen.kill()
    stack.api.popen.wait()
    stack.api.start()


def kill_everything(stack, _random):
    for process in stack.processes:
        process.kill()
    if isinstance(stack, Team):
        restart_redis(stack, _random)
        restart_postgres(stack, _random)
    _start_what_ended(stack)


def flush_the_broker(stack, _random):
    if isinstance(stack, Team):
        stack.redis.flush()
        return
    with contextlib.closing(sqlite3.connect(stack.settings().data_dir / "queue.db")) as queue, queue:
        queue.execute("DELETE FROM messages")


def repeat_messages(stack, random):
    """All messages are alike, so any more of them are deliveries made twice."""
    with make_celery(stack.settings()) as celery:
        wake(celery, random.randint(1, 10))


def restart_redis(stack, _random):
    stack.redis.stop()
    stack.redis.start()


def restart_postgres(stack, _random):
    stack.postgres.stop()
    stack.postgres.start()


def _start_what_ended(stack):
    for process in stack.processes:
        if process.popen.poll() is not None:
            process.start()


def faults_of(stack):
    of_both = [kill_a_fitter, kill_a_worker, stop_a_worker, kill_the_api, kill_everything]
    of_both += [flush_the_broker, repeat_messages]
    return [*of_both, restart_redis, restart_postgres] if isinstance(stack, Team) else of_both
