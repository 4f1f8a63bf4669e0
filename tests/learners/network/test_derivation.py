"""The numbers that docs/backpropagation.pdf prints, and the claims that it makes about the code."""

import re
import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest

from halfknown.core.sampling import Problem
from halfknown.learners.network.batches import draw_batches
from halfknown.learners.network.mlp import Network
from halfknown.learners.network.optimizers import SGD
from halfknown.risk.losses import double_hinge
from halfknown.risk.pu import risk_named
from halfknown.risk.selection import Selection
from halfknown.risk.terms import per_unit, roles_of

ROOT = Path(__file__).parents[3]
DOCUMENT = ROOT / "docs" / "backpropagation"
PRINTED = tomllib.loads(DOCUMENT.with_suffix(".toml").read_text(encoding="utf-8"))
GIVEN = PRINTED["given"]
X, CODES, PRIORS = (np.array(GIVEN[name]) for name in ("X", "codes", "priors"))
ALPHA = GIVEN["alpha"]
SIZES = (2, 2, 2, 2)
ROLES = roles_of(Problem(CODES, PRIORS, "censoring"))
EQUATION_8 = risk_named("upu", "double-hinge")


def flat(section):
    parts = [np.ravel(PRINTED[section][f"{kind}{layer}"]) for layer in range(3) for kind in "Wb"]
    return np.concatenate(parts, dtype=np.float64)


def by_layer(vector):
    layers = Network(SIZES, vector).layers(vector)
    return {f"{kind}{n}": pair[k] for n, pair in enumerate(layers) for k, kind in enumerate("Wb")}


def by_hand(theta, sampling="censoring"):
    """Equation 8 as the notes state it, a row at a time, with none of the product's code."""
    layers = [(part[:4].reshape(2, 2), part[4:]) for part in theta.reshape(3, 6)]
    (W0, b0), (W1, b1), (W2, b2) = layers
    scores = [np.maximum(np.maximum(x @ W0 + b0, 0) @ W1 + b1, 0) @ W2 + b2 for x in X]
    rows = list(zip(scores, CODES, strict=True))
    population = [f for f, code in rows if sampling == "censoring" or code == -1]
    value = ALPHA * sum(theta**2)
    for j, prior in enumerate(PRIORS):
        value -= prior * np.mean([f[j] for f, code in rows if code == j])
        value += np.mean([max(f[j], 0, 1 / 2 + f[j] / 2) for f in population])
    return value


def gradient_of(theta, rows=X, roles=ROLES):
    network = Network(SIZES, theta)
    a = network.forward(rows)
    return network.backward(a, EQUATION_8(a[-1], roles, PRIORS).gradient, ALPHA)


def singling_out_row_1():
    """The parameters for which f1 = max(0, x1 - 1) and f2 = 0."""
    theta = np.zeros(18)
    parts = by_layer(theta)
    parts["W0"][0, 0] = parts["W1"][0, 0] = parts["W2"][0, 0] = 1
    parts["b0"][0] = -1
    return theta


@pytest.fixture(scope="module")
def recomputed():
    network = Network(SIZES, flat("theta"))
    theta, a = network.theta, network.forward(X)
    f = a[-1]
    u = ROLES.population * per_unit(ROLES.population.sum(axis=0))
    p = ROLES.positive * PRIORS * per_unit(ROLES.positive.sum(axis=0))
    h, slope = double_hinge(-f)
    delta = EQUATION_8(f, ROLES, PRIORS).gradient
    gradient, stepped = network.backward(a, delta, ALPHA), theta.copy()
    SGD(GIVEN["learning_rate"]).step(stepped, gradient)
    corrected = risk_named("nnpu", "double-hinge", gamma=GIVEN["gamma"])(f, ROLES, PRIORS)
    singled = Network(SIZES, singling_out_row_1()).scores(X)

    def z(layer):
        # A network cut off at a layer leaves that layer linear.
        return Network(SIZES[: layer + 1], theta[: 6 * layer]).scores(X)

    def hidden_delta(layer):
        # For a single row, a bias's gradient is the delta of its neuron.
        alone = (network.backward([x[[i]] for x in a], delta[[i]], 0) for i in range(len(X)))
        return np.array([by_layer(vector)[f"b{layer - 1}"] for vector in alone])

    def terms(theta):
        scores = Network(SIZES, theta).scores(X)
        risk, penalty = EQUATION_8(scores, ROLES, PRIORS).value, ALPHA * theta @ theta
        return {
            "linear": -np.sum(p * scores),
            "hinge": np.sum(u * double_hinge(-scores)[0]),
            "risk": risk,
            "penalty": penalty,
            "objective": risk + penalty,
        }

    return {
        "forward": {"z1": z(1), "a1": a[1], "z2": z(2), "a2": a[2], "f": f},
        "output": {"u": np.unique(u).item(), "p": p, "h": h, "slope": -slope},
        "before": terms(theta),
        "backward": {"delta3": delta, "delta2": hidden_delta(2), "delta1": hidden_delta(1)},
        "risk_gradient": by_layer(network.backward(a, delta, 0)),
        "gradient": by_layer(gradient),
        "new_theta": by_layer(stepped),
        "after": {name: np.round(value, 4) for name, value in terms(stepped).items()},
        "correction": {
            "A": corrected.positive_part,
            "B": corrected.negative_part,
            "reported": corrected.value,
            "delta3": corrected.gradient,
        },
        "unbounded": {"c": np.sum(u * np.maximum(singled, 0) - p * singled)},
    }


@pytest.mark.parametrize("section", [name for name in PRINTED if name not in ("given", "theta")])
def test_the_code_gives_every_printed_number(section, recomputed):
    assert recomputed[section].keys() == PRINTED[section].keys()
    for name, printed in PRINTED[section].items():
        assert recomputed[section][name] == pytest.approx(np.array(printed), abs=1e-12), name


def test_the_printed_gradient_equals_finite_differences(finite_differences):
    assert by_hand(flat("theta")) == pytest.approx(PRINTED["before"]["objective"])
    assert flat("gradient") == pytest.approx(finite_differences(by_hand, flat("theta")), abs=1e-8)


def test_the_population_is_as_described(sampling, finite_differences):
    gradient = gradient_of(flat("theta"), roles=roles_of(Problem(CODES, PRIORS, sampling)))
    expected = finite_differences(lambda theta: by_hand(theta, sampling), flat("theta"))
    assert gradient == pytest.approx(expected, abs=1e-8)


def test_the_example_shows_what_the_text_says():
    z1, z2, f = (np.array(PRINTED["forward"][name]) for name in ("z1", "z2", "f"))
    assert CODES.tolist() == [0, 1, 1, -1, -1]
    assert set(np.sign(z1).flat) == set(np.sign(z2).flat) == {-1, 1}
    assert set(np.ravel(PRINTED["output"]["slope"])) == {0, 0.5, 1}
    assert (np.abs(f) != 1).all()
    assert flat("risk_gradient").all()
    assert PRINTED["after"]["objective"] < PRINTED["before"]["objective"]
    assert PRINTED["after"]["risk"] < 0 < PRINTED["before"]["risk"]
    assert PRINTED["correction"]["B"][0] < 0 < PRINTED["correction"]["B"][1]


def test_the_slopes_at_the_kinks():
    assert double_hinge(np.array([-1.0, 1.0]))[1].tolist() == [-0.5, -0.5]
    network = Network((1, 1, 1), np.array([1.0, -1.0, 1.0, 0.0]))  # z is 0 where x is 1
    gradient = network.backward(network.forward(np.ones((1, 1))), np.ones((1, 1)), 0)
    assert gradient.tolist() == [0, 0, 0, 1]


def test_the_penalty_does_not_bound_the_objective():
    theta, c = singling_out_row_1(), PRINTED["unbounded"]["c"]
    assert Network(SIZES, theta).scores(X).tolist() == [[max(0, x - 1), 0] for x in X[:, 0]]
    for t in (0.5, 10, 1000):
        assert by_hand(t * theta) <= c * t**3 + len(PRIORS) / 2 + ALPHA * t**2 * theta @ theta
    assert by_hand(1000 * theta) < -1e8


def test_the_batches_average_to_the_whole_gradient(sampling):
    problem, theta = Problem(CODES, PRIORS, sampling), flat("theta")
    batches = draw_batches(problem, Selection(), 3, np.random.default_rng(0))
    gradients = [gradient_of(theta, X[rows], batches.roles) for rows in batches.rows]
    assert len(gradients) == 2
    whole = gradient_of(theta, roles=roles_of(problem))
    assert np.mean(gradients, axis=0) == pytest.approx(whole, abs=1e-6)


def test_the_table_of_symbols_names_things_in_the_code():
    table = DOCUMENT.with_suffix(".typ").read_text(encoding="utf-8").split("<symbols>")[1]
    quoted = re.findall(r"`([^`]+)`", table.split("\n)\n")[0])
    files = [ROOT / "src" / "halfknown" / name for name in quoted if name.endswith(".py")]
    code = " ".join(file.read_text(encoding="utf-8") for file in files)
    names = " ".join(name for name in quoted if not name.endswith(".py"))
    assert files
    assert set(re.findall(r"\w+", names)) <= set(re.findall(r"\w+", code))


def test_the_pdf_was_built_from_these_sources():
    digest = runpy.run_path(str(ROOT / "docs" / "build_derivation.py"))["digest"]()
    fresh = digest.encode() in DOCUMENT.with_suffix(".pdf").read_bytes()
    assert fresh, "Run `make derivation`."
