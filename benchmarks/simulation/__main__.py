"""python -m benchmarks.simulation: prints the tables of docs/reference/verdicts.md, and fails if a target is missed."""

import sys
import zlib
from itertools import product

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.simulation.experiments import simulate
from benchmarks.simulation.rates import measure_rates
from benchmarks.simulation.scenarios import CORE, SUITES
from benchmarks.simulation.scoring import list_metrics
from benchmarks.simulation.targets import average_power, sum_up
from foldwise.statistics.design import choose_repeats

# The worst of hundreds of rates lies beyond its true value by chance, by about so many standard errors.
_SLACK = 2
_COMPARED_REPEATS = (1, 2, 3, 5, 10)


def run_experiments(scenario, repeats, runs, seed):
    random = np.random.default_rng([seed, zlib.crc32(str(scenario).encode())])
    return [simulate(scenario, repeats, random) for _ in range(max(round(runs * scenario.effort), 2))]


def _list_repeats(scenario):
    if scenario.split == "holdout × 10":
        return (10,)
    return tuple(sorted({1, choose_repeats(scenario.rows)})) if scenario.split.endswith("-fold") else (1,)


def _measure_cells(scenarios, runs, seed, by_repeats):
    for scenario in scenarios:
        repeats = _COMPARED_REPEATS if by_repeats else _list_repeats(scenario)
        experiments = run_experiments(scenario, repeats, runs, seed)
        for count, metric in product(repeats, list_metrics(scenario.classes)):
            yield measure_rates(scenario, experiments, count, metric)


def _print_targets(suite, cells):
    """Gives whether all are met."""
    summary = sum_up(cells)
    for heading, figures in summary.items():
        click.echo(f"\n| {suite.capitalize()}: {heading} | Measured | Target | Met | Where |\n{'|---' * 5}|")
        for figure in figures:
            ends = (("≥", figure.least), ("≤", figure.most))
            target = ", ".join(f"{sign} {figure.spell(end)}" for sign, end in ends if np.isfinite(end))
            met = "yes" if figure.excess <= 0 else "within error" if _is_near(figure) else "no"
            measured = f"{figure.spell(figure.rate.mean)} ± {figure.spell(figure.rate.error)}"
            click.echo(
                f"| {figure.name} | {measured} | {target} | {met if target else ''} | {figure.where} |"
            )
    return all(_is_near(figure) for figures in summary.values() for figure in figures)


def _is_near(figure):
    return figure.excess <= _SLACK * figure.rate.error


def _print_cells(cells):
    click.echo(
        f"\n| Scenario | Repeats | Metric | False winners | Coverage | Leader | Power | Width |\n{'|---' * 8}|"
    )
    for cell in cells:
        rates = (cell.false_winners, cell.coverage, cell.leader, cell.power)
        shares = " | ".join(f"{100 * rate.mean:.1f}" for rate in rates)
        click.echo(f"| {cell.scenario} | {cell.repeats} | {cell.metric} | {shares} | {cell.width:.2f} |")


def _print_power_by_repeats(suite, cells):
    heads = [f"{suite.capitalize()}: rows", *map(str, _COMPARED_REPEATS)]
    click.echo(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for rows in sorted({cell.scenario.rows for cell in cells}):
        powers = (
            average_power([cell for cell in cells if (cell.scenario.rows, cell.repeats) == (rows, repeats)])
            for repeats in _COMPARED_REPEATS
        )
        click.echo(f"| {rows:,} | {' | '.join(f'{power.mean:.0%}' for power in powers)} |")


@click.command()
@click.option(
    "--runs", default=600, show_default=True, help="Experiments in a scenario; fewer in a slow one."
)
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--only", type=click.Choice(list(SUITES)), multiple=True, help="Run only this suite of scenarios."
)
@click.option("--each", is_flag=True, help="Print the rates of each scenario and metric too.")
@click.option("--by-repeats", is_flag=True, help="Print the power of 10-fold by its repeats instead.")
def main(runs, seed, only, each, by_repeats):
    missed = []
    for suite in only or SUITES:
        scenarios = [scenario for scenario in SUITES[suite] if scenario in CORE or not by_repeats]
        with threadpool_limits(1):
            cells = list(_measure_cells(scenarios, runs, seed, by_repeats))
        if each:
            _print_cells(cells)
        if by_repeats:
            _print_power_by_repeats(suite, cells)
        elif not _print_targets(suite, cells):
            missed.append(suite)
    if missed:
        sys.exit(f"A target is missed by more than the simulation's own error: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
