"""On the schedule, fans waiting work out over the queues. Inside the VPC it could not reach SQS."""

import os
from itertools import batched

from roadwatch.aws.functions import invoke
from roadwatch.aws.queues import send_unless_busy

CELLS_PER_MESSAGE = 20


def handler(_event: object, _context: object) -> None:
    waiting = invoke(os.environ["BACKLOG_FUNCTION"], task="list_waiting")
    groups = batched(waiting["cells"], CELLS_PER_MESSAGE, strict=False)
    send_unless_busy(os.environ["CELLS_QUEUE"], [{"cells": group} for group in groups])
    send_unless_busy(os.environ["JOBS_QUEUE"], [{"job": job} for job in waiting["jobs"]])
