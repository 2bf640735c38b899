"""The datasets that ship with scikit-learn."""

from pathlib import Path

from foldwise.ingest.description import Description
from foldwise.ingest.notes import Notes

NAMES = ("iris", "wine", "breast_cancer", "digits", "diabetes")


def write_builtin(name: str, parquet: Path) -> Description:
    # Imported here, so that a process that only needs NAMES stays small.
    import pyarrow as pa
    from sklearn import datasets

    from foldwise.ingest.saving import save
    from foldwise.ingest.table import Series
    from foldwise.ingest.typing.numbers import normalize_numbers

    bunch = getattr(datasets, f"load_{name}")()
    features = [
        Series(str(feature), normalize_numbers(pa.chunked_array([values])))
        for feature, values in zip(bunch.feature_names, bunch.data.T, strict=True)
    ]
    if "target_names" in bunch:
        target = pa.chunked_array([bunch.target_names[bunch.target].tolist()])
    else:
        target = normalize_numbers(pa.chunked_array([bunch.target]))
    return save([*features, Series("target", target, is_target=True)], parquet, Notes())
