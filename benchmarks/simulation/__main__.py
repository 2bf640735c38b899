"""python -m benchmarks.simulation: prints the table of docs/reference/verdicts.md, and fails if a promise is broken."""

import sys
import zlib

import click
from joblib import Memory
from threadpoolctl import threadpool_limits

from benchmarks.simulation.experiments import METRICS, simulate
from benchmarks.simulation.rates import rates_of
from benchmarks.simulation.scenarios import SCENARIOS

MOST_FALSE_WINNERS = 0.07
LEAST_COVERAGE = 0.90

_HEADINGS = (
    "Split",
    "Rows",
    "Classes",
    "Signal",
    "Learner",
    "False winners %",
    "Coverage %",
    "Width",
    "Gap",
    "Power %",
)


def experiments_of(scenario, runs, seed):
    own = zlib.crc32(repr(scenario).encode())
    return [simulate(scenario, (seed, own, run)) for run in range(runs)]


def _false_winners(rates):
    return max(rates["false_winners"], rates.get("false_against_baseline", 0))


def _line(scenario, by_metric):
    def cell(spell):
        return " / ".join(spell(by_metric[name]) for name in METRICS)

    groups = f" in {scenario.groups} {'pure ' * scenario.one_class_a_group}groups" if scenario.groups else ""
    has_power = scenario.signal != "none"
    return (
        scenario.split,
        f"{scenario.rows:,}{groups}",
        scenario.classes,
        scenario.signal,
        scenario.learner,
        cell(lambda it: f"{100 * _false_winners(it):.1f}"),
        cell(lambda it: f"{100 * it['coverage']:.1f}"),
        cell(lambda it: f"{it['width']:.2f}".removeprefix("0")),
        cell(lambda it: f"{it['gap']:.2f}".removeprefix("0")) if has_power else "",
        cell(lambda it: f"{100 * it['power']:.0f}") if has_power else "",
    )


@click.command()
@click.option("--runs", default=1000, show_default=True, help="Experiments in each scenario.")
@click.option("--seed", default=2, show_default=True)
@click.option("--only", type=int, multiple=True, help="A scenario's position, from 0. Default: all.")
@click.option(
    "--cache", type=click.Path(), help="A folder for the predictions, to try a method without refitting."
)
def main(runs, seed, only, cache):
    simulated, kept = Memory(cache, verbose=0).cache(experiments_of), True
    click.echo(f"| {' | '.join(_HEADINGS)} |\n{'|---' * len(_HEADINGS)}|")
    for scenario in [SCENARIOS[position] for position in only] or SCENARIOS:
        with threadpool_limits(1):
            by_metric = rates_of(scenario, simulated(scenario, runs, seed))
        click.echo(f"| {' | '.join(_line(scenario, by_metric))} |")
        kept &= all(
            _false_winners(it) <= MOST_FALSE_WINNERS and it["coverage"] >= LEAST_COVERAGE
            for it in by_metric.values()
        )
    sys.exit(0 if kept else "Some scenario has too many false winners, or too little coverage.")


if __name__ == "__main__":
    main()
