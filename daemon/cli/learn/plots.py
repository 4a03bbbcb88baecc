"""A picture of a stream: accuracy, bank size and tokens."""

from itertools import accumulate
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from minutebook.daemon.experiments.schemas.reports import SolveReport
from minutebook.memory.schemas.metrics import wilson

_MAX_TASKS = 12
_LONGEST_LABEL = 28


def plot(report: SolveReport, path: Path) -> None:
    """The path's suffix chooses the format."""
    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(f"Memory: {report.memory}. {report.correct} of {report.problems} correct.")
    for draw, axes in zip(
        (_accuracy, _tasks, _size, _tokens), figure.subplots(2, 2).flat, strict=True
    ):
        axes.spines[["top", "right"]].set_visible(False)
        if draw is not _tasks:
            axes.set_xlabel("Episode")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        draw(axes, report)
    figure.savefig(path, dpi=120)


def _accuracy(axes: Axes, report: SolveReport) -> None:
    so_far = list(enumerate(accumulate(int(e.outcome == "right") for e in report.episodes), 1))
    bands = [wilson(right, total) for total, right in so_far]
    axes.plot(_numbers(report), [right / total for total, right in so_far])
    axes.fill_between(_numbers(report), [b.low for b in bands], [b.high for b in bands], alpha=0.15)
    axes.set(title="Accuracy so far, with 95% interval", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _tasks(axes: Axes, report: SolveReport) -> None:
    tasks = sorted(report.tasks.items(), key=lambda task: -task[1].problems)[:_MAX_TASKS]
    for row, (_, tally) in enumerate(tasks):
        axes.hlines(row, tally.interval.low, tally.interval.high, alpha=0.4)
        axes.plot(tally.accuracy, row, "o", color="C0")
    names = ("".join(filter(str.isprintable, name))[:_LONGEST_LABEL] for name, _ in tasks)
    labels = [f"{name} ({tally.problems})" for name, (_, tally) in zip(names, tasks, strict=True)]
    axes.set_yticks(range(len(tasks)), labels, parse_math=False)
    axes.set(title="Accuracy by task, with 95% interval", xlim=(-0.02, 1.02))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _size(axes: Axes, report: SolveReport) -> None:
    sizes = [episode.bank_size for episode in report.episodes]
    axes.step(_numbers(report), sizes, where="post")
    axes.set(title="Items in memory", ylim=(0, max(sizes, default=0) * 1.1 + 1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _tokens(axes: Axes, report: SolveReport) -> None:
    solving = list(accumulate(episode.solving_tokens for episode in report.episodes))
    upkeep = list(accumulate(episode.upkeep_tokens for episode in report.episodes))
    axes.stackplot(_numbers(report), solving, upkeep, labels=["Solving", "Upkeep"], alpha=0.7)
    axes.set_title("Tokens so far")
    axes.legend(loc="upper left", frameon=False)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))


def _numbers(report: SolveReport) -> range:
    return range(1, len(report.episodes) + 1)
