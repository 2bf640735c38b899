"""What other tools and the literature call a spec's fields, metrics, models and splits, for a refusal to suggest."""

import re

from foldwise.catalog.learners import LEARNERS

OTHER_NAMES = {
    # Metrics.
    "roc_auc": "auc auroc auc_roc roc roc_auc_ovr c_statistic",
    "average_precision": "pr_auc auc_pr auprc aucpr aupr ap avg_precision precision_recall_auc",
    "accuracy": "acc",
    "balanced_accuracy": "bacc balanced_acc",
    "mcc": "matthews matthews_corrcoef phi",
    "kappa": "cohen_kappa",
    "recall": "sensitivity tpr true_positive_rate",
    "specificity": "tnr true_negative_rate",
    "precision": "ppv",
    "f1": "f f_measure",
    "f1_macro": "macro_f1",
    "f1_micro": "micro_f1",
    "f1_weighted": "weighted_f1",
    "log_loss": "cross_entropy nll binary_logloss mlogloss",
    "brier": "brier_score_loss",
    "rmse": "root_mean_squared_error mean_squared_error mse",
    "mae": "mean_absolute_error",
    "median_absolute_error": "medae mdae",
    "mape": "mean_absolute_percentage_error",
    "r2": "r_squared rsq",
    # Kinds of model, beside the names of scikit-learn's classes.
    "lightgbm": "lgbm lgb",
    "xgboost": "xgb",
    "gradient_boosting": "catboost gbm gbdt gbt hgb boosting",
    "random_forest": "rf forest ranger",
    "decision_tree": "tree dt cart rpart j48",
    "logistic_regression": "lr logreg logistic logit glm",
    "linear_regression": "ols lm linreg least_squares",
    "elastic_net": "glmnet enet",
    "naive_bayes": "nb gnb bayes",
    "knn": "kneighbors nearest_neighbors nearest_neighbours k_nearest_neighbors ibk",
    "svm": "support_vector_machine smo",
    "mlp": "neural_network neural_net nn ann",
    "dummy": "majority zero_r",
    # Kinds of split.
    "kfold": "cv cross_validation stratified_kfold repeated_kfold repeated_stratified_kfold group_kfold",
    "holdout": "train_test train_test_split shuffle_split stratified_shuffle_split",
    "leave_one_out": "loo loocv leave_one_group_out",
    "time_series": "time_series_split temporal walk_forward rolling",
    # Fields.
    "datasets": "data",
    "splits": "cv validation cross_validation",
    "folds": "cv k n_splits n_folds nfold",
    "repeats": "n_repeats",
    "test_size": "test_fraction test_ratio",
    "models": "estimator estimators classifier classifiers learners algorithms",
    "kind": "type",
    "params": "parameters hyperparameters",
    "tune": "param_grid grid",
    "draws": "n_iter",
    "metric": "scoring eval_metric",
    "train_scores": "return_train_score",
    "target": "y label outcome response",
    "features": "x columns predictors",
    "exclude": "drop ignore",
    "group": "groups group_by",
    "weight": "sample_weight row_weights",
    "task": "problem problem_type",
    "order_by": "time date sort_by",
    "positive_label": "pos_label positive_class",
    "n_neighbors": "k",
}


def find_meanings(name: str) -> list[str]:
    """List Foldwise's names for what `name` means elsewhere. The first that fits the place is the one to suggest."""
    wanted = _fold(name)
    kinds = [
        kind
        for learners in LEARNERS.values()
        for kind, learner in learners.items()
        if _fold(learner.estimator.rpartition(".")[2]) == wanted
    ]
    return kinds + [
        own for own, others in OTHER_NAMES.items() if wanted in map(_fold, [own, *others.split()])
    ]


def _fold(name: str) -> str:
    """Drop case, punctuation and scikit-learn's affixes, as in neg_log_loss, f1_score and MLPClassifier."""
    return re.sub(r"^neg_|[\W_]|(?<=.)(score|classifier|regressor)$", "", name[:200].casefold())
