"""Whether a job's rows have an order in time, which whatever divides a training part must then keep to."""

from foldwise.evaluation.job import Job
from foldwise.spec.splits import TimeSeries


def follows_time(job: Job) -> bool:
    return isinstance(job.split, TimeSeries) or job.data.order_by is not None
