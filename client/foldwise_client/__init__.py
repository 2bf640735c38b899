"""The Python client of a Foldwise service. It imports nothing of the service, and installs alone."""

from foldwise_client.client import Client
from foldwise_client.errors import Failed, Fault, FoldwiseError, NotFoldwise, Refused, Unavailable
from foldwise_client.result import Result

__all__ = ["Client", "Failed", "Fault", "FoldwiseError", "NotFoldwise", "Refused", "Result", "Unavailable"]
