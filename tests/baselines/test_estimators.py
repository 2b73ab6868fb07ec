import numpy as np
import pytest
from sklearn.svm import SVC

from bonaface.detectors.baselines.classifiers import open_classifier, procrc_margin, unit_length
from bonaface.models.packing import pack
from bonaface.training.baselines import estimators


@pytest.fixture
def classes():
    random = np.random.default_rng(0)
    attack = np.arange(60) % 3 == 0
    return (random.normal(size=(60, 8)) + attack[:, None]) * np.geomspace(0.01, 100, 8) + 7, attack


def margins(kind, arrays, features):
    margin = open_classifier(kind, lambda _: pack(arrays))
    return np.array([margin(row) for row in features])


def test_the_saved_rbf_svm_is_scikit_learns(classes):
    features, attack = classes
    standard = (features - features.mean(0)) / features.std(0)
    expected = (
        SVC(C=10, gamma=1 / 8, class_weight="balanced").fit(standard, attack).decision_function(standard)
    )
    np.testing.assert_allclose(
        margins("rbf-svm", estimators.rbf_svm(features, attack, 0), features), expected, atol=0.01
    )


def test_the_saved_linear_svm_holds_its_own_standardisation(classes):
    features, attack = classes
    assert (
        np.mean((margins("linear-svm", estimators.linear_svm(features, attack, 0), features) > 0) == attack)
        > 0.9
    )


def test_procrc_equals_the_papers_solution_for_the_coefficients():
    random = np.random.default_rng(0)
    features, probes, attack = random.normal(size=(12, 20)), random.normal(size=(6, 20)), np.arange(12) < 5
    samples, targets = (unit_length(each - features.mean(0)).T for each in (features, probes))
    others = [samples * attack, samples * ~attack]
    penalty = estimators._PROCRC_CLASS_WEIGHT * sum(each.T @ each for each in others)
    system = samples.T @ samples + penalty + estimators._PROCRC_RIDGE * np.eye(12)
    coefficients = np.linalg.solve(system, samples.T @ targets)
    genuine_residual, attack_residual = (np.square(each @ coefficients).sum(0) for each in others)
    arrays = estimators.procrc(features, attack)
    ratios = [procrc_margin(arrays, probe) for probe in probes] / (genuine_residual - attack_residual)
    assert ratios[0] > 0
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)


def test_an_ensemble_trusts_the_best_member_and_ignores_a_contrary_one():
    random = np.random.default_rng(0)
    attack = np.arange(400) % 2 == 0
    members = attack[:, None] * [3, 1, -2] + random.normal(size=(400, 3))
    good, weak, contrary = estimators.ensemble_weights(members, attack)["weights"]
    assert good > 2 * weak > 0 == contrary
