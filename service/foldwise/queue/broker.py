"""Celery's settings, and the one message that is ever sent: "there is work".

The database says what the work is, so a message that is lost or delivered twice does no harm.
"""

import logging
import os
from typing import Any

from celery import Celery

from foldwise.settings import Settings

WORK_TASK = "foldwise.work"
QUEUE = "foldwise"

_log = logging.getLogger(__name__)


def make_celery(settings: Settings) -> Celery:
    # Another application's variables would win over these settings, and Django's would have it load Django.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("foldwise", fixups=[])
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        worker_prefetch_multiplier=1,
        # OpenMP that was used before a fork hangs the child.
        worker_pool_start_method="spawn",
        # A process's first start compiles the learners, and a kill would only make its replacement start over.
        worker_proc_alive_timeout=24 * 3600,
        # By default the slot of a process that died stays idle for ten seconds.
        worker_lost_wait=0.5,
        worker_enable_remote_control=False,
        **(_redis(settings.broker_url) if settings.broker_url else _embedded(settings)),
    )
    return app


def _embedded(settings: Settings) -> dict[str, Any]:
    return {
        "broker_url": "embedded://localhost",
        "broker_transport": "foldwise.queue.embedded:Transport",
        "broker_transport_options": {"path": str(settings.data_dir / "queue.db")},
        # A busy worker then takes no message that an idle one could.
        "task_acks_late": True,
    }


def _redis(url: str) -> dict[str, Any]:
    return {
        "broker_url": url,
        # Left to itself, kombu accepts any certificate. Options in the URL replace this.
        "broker_use_ssl": url.startswith("rediss:") and {"ssl_cert_reqs": "required"},
        "broker_transport_options": {
            # Without timeouts a frozen Redis would block whoever publishes.
            "socket_timeout": 3,
            "socket_connect_timeout": 2,
            "max_retries": 0,
            # All Celery applications on a Redis share its record, and we would send theirs again after an hour.
            "ack_emulation": False,
        },
        # Late acknowledgement does not survive a restart of Redis.
        "worker_disable_prefetch": True,
        "worker_enable_prefetch_count_reduction": False,
    }


def wake(app: Celery, slots: int) -> None:
    """Send a message for each slot to wake. Call it after the commit.

    It never fails: if a message is not sent, a worker's next heartbeat sends another.
    """
    try:
        for _ in range(slots):
            app.send_task(WORK_TASK, ignore_result=True)
    except Exception as error:
        _log.warning("The broker took no message (%s); work waits for it.", type(error).__name__)


def is_reachable(app: Celery) -> bool:
    with app.connection_for_write() as connection:
        try:
            connection.default_channel.queue_declare(QUEUE)
        except Exception:
            return False
    return True
