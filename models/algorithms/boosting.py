"""Boosted decision trees, fitted by scikit-learn and converted to plain arrays."""

from typing import TypeAlias

import numpy as np
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from showerproof.models.algorithms.forest import NODE, Forest
from showerproof.models.algorithms.settings import BoostingSettings
from showerproof.models.algorithms.training_set import VALIDATION_FRACTION, TrainingSet

__all__ = ["Classifier", "convert_to_forest", "fit_classifier"]

Classifier: TypeAlias = GradientBoostingClassifier | HistGradientBoostingClassifier


def fit_classifier(settings: BoostingSettings, training_set: TrainingSet, seed: int) -> Classifier:
    """Return the fitted scikit-learn classifier."""
    common_options = {
        "max_depth": settings.depth,
        "learning_rate": settings.learning_rate,
        "max_features": settings.feature_share,
        "validation_fraction": VALIDATION_FRACTION,
        "random_state": seed,
    }
    if settings.algorithm == "exact":
        classifier = GradientBoostingClassifier(
            n_estimators=settings.trees,
            min_samples_split=settings.min_split,
            min_samples_leaf=settings.min_leaf,
            n_iter_no_change=settings.patience,
            **common_options,
        )
    else:
        classifier = HistGradientBoostingClassifier(
            max_iter=settings.trees,
            max_leaf_nodes=None,
            min_samples_leaf=int(np.ceil(settings.min_leaf * len(training_set.weight))),
            early_stopping=settings.patience is not None,
            n_iter_no_change=settings.patience or 1,
            **common_options,
        )
    # Equal weights change nothing, and the histogram algorithm is faster without weights.
    weight = training_set.weight if np.ptp(training_set.weight) > 1e-9 else None
    return classifier.fit(training_set.inputs, training_set.is_signal, sample_weight=weight)


def convert_to_forest(classifier: Classifier) -> Forest:
    """Return the trees as arrays that any later scikit-learn release leaves readable."""
    if isinstance(classifier, HistGradientBoostingClassifier):
        # scikit-learn has no public access to these trees. pyproject.toml bounds its version, and
        # test_stored_trees_match_scikit_learn checks the fields.
        fields = ["feature_idx", "num_threshold", "left", "right", "value", "is_leaf"]
        trees = [tree.nodes[fields].astype(NODE) for (tree,) in classifier._predictors]  # noqa: SLF001
        return Forest.join_trees(trees, classifier._baseline_prediction.item())  # noqa: SLF001
    trees = []
    for (estimator,) in classifier.estimators_:
        tree = estimator.tree_
        left, right = tree.children_left, tree.children_right
        value = classifier.learning_rate * tree.value.ravel()
        columns = [tree.feature, tree.threshold, left, right, value, left < 0]
        trees.append(np.rec.fromarrays(columns, dtype=NODE).view(np.ndarray))
    return Forest.join_trees(trees, float(logit(classifier.init_.class_prior_[1])))
