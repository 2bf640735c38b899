"""One log format for every process."""

import logging

from foldwise.settings import Settings


def configure_logging(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    for ours in ("foldwise", "foldwise_worker"):
        logging.getLogger(ours).setLevel(settings.log_level.upper())
