"""How well a few words of a text, or a number in it, give the target: as in a note that was written afterwards."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.arrays import Floats, Targets, rank
from foldwise.evaluation.leaks.probe import Lines, Probe
from foldwise.evaluation.steps.text import make_tfidf

# So few that honest prose, whose meaning is spread over many words, cannot give the target by them.
_MOST_LEAVES = 12
_MOST_WORDS = 2000
_LONGEST = 3000  # Characters read at each end of a text.
_FOLDS = 4
_MOST_CLUES = 3
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d{1,3}(?:,\d{3})+(?:\.\d+)?|(?:(?<!\w)-)?\d+(?:\.\d+)?")


class TextSkill(NamedTuple):
    value: float
    restates: bool
    words: list[
        str
    ]  # Those that tell most, if the words tell more than a number does. "" stands for no text.


def measure_text(texts: Sequence[str | None], y: Targets, probe: Probe) -> TextSkill:
    """Measure the texts of the probe's sample, whose targets are `y`."""
    read = [_shorten(text or "") for text in texts]
    guesses, words = _guess_from_words(read, y)
    values = np.array([guesses, *(_read_numbers(read) if y.dtype.kind == "f" else ())])
    distinct = [len(np.unique(line)) for line in values]
    skills = probe.measure(Lines(values, distinct, [False] * len(values)))
    best = int(np.lexsort(skills)[-1])
    return TextSkill(float(skills.values[best]), bool(skills.restate[best]), [] if best else words)


def _shorten(text: str) -> str:
    return text if len(text) <= 2 * _LONGEST else f"{text[:_LONGEST]} {text[-_LONGEST:]}"


def _guess_from_words(texts: list[str], y: Targets) -> tuple[Floats, list[str]]:
    """Give each row's guess by a small tree that did not see it, and the words that the trees went by."""
    vectoriser = make_tfidf(_MOST_WORDS).set_params(binary=True, use_idf=False, norm=None)
    has_word = vectoriser.fit_transform(texts)
    is_numeric = y.dtype.kind == "f"
    leaves = _MOST_LEAVES + (0 if is_numeric else len(np.unique(y)) - 2)
    tree: Any = (DecisionTreeRegressor if is_numeric else DecisionTreeClassifier)(
        max_leaf_nodes=leaves, random_state=0
    )
    target, folds = rank(y) if is_numeric else y, np.arange(len(y)) % _FOLDS
    guesses, importances = np.empty(len(y)), np.zeros(has_word.shape[1])
    for fold in range(_FOLDS):
        tree.fit(has_word[folds != fold], target[folds != fold])
        guesses[folds == fold] = tree.predict(has_word[folds == fold])
        importances += tree.feature_importances_
    top = np.argsort(-importances, kind="stable")[:_MOST_CLUES]
    return guesses, vectoriser.get_feature_names_out()[
        top[importances[top] >= importances.max() / 4]
    ].tolist()


def _read_numbers(texts: list[str]) -> Floats:
    """Give three lines: the first, the last and the largest number in each text."""
    found = ([float(number.replace(",", "")) for number in _NUMBER.findall(text)] for text in texts)
    return np.array([(own[0], own[-1], max(own)) if own else (np.nan,) * 3 for own in found]).T
