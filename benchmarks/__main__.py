"""`python -m benchmarks [PART or JOB]...`: with no argument, all. Run it on an idle machine.

`speed` stands for every job.
"""

import sys

from benchmarks import (
    boosters,
    client,
    command,
    exports,
    growth,
    halving,
    jobs,
    report,
    routes,
    scale,
    service,
    speed,
    steps,
    text,
    workbench,
)

PARTS = {
    "service": service.report,
    "growth": growth.report,
    "scale": scale.report,
    "exports": exports.report,
    "report": report.report,
    "routes": routes.report,
    "command": command.report,
    "client": client.report,
    "boosters": boosters.report,
    "halving": halving.report,
    "steps": steps.report,
    "text": text.report,
    "workbench": workbench.report,
}


def main(asked):
    asked = [name for word in asked for name in (jobs.JOBS if word == "speed" else [word])]
    if unknown := set(asked) - {*jobs.JOBS, *PARTS}:
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(['speed', *jobs.JOBS, *PARTS])}.")
    timed = [name for name in asked or jobs.JOBS if name in jobs.JOBS]
    agreed = speed.report(timed) if timed else True
    for name in asked or PARTS:
        if name in PARTS:
            print()
            PARTS[name]()
    if not agreed:
        sys.exit("Foldwise and the peer gave different scores.")


if __name__ == "__main__":
    main(sys.argv[1:])
