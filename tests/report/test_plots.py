import numpy as np
import pytest
from matplotlib.figure import Figure

from halfknown import KernelPUClassifier, NeuralPUClassifier, evaluate, explain, plots
from halfknown.core.errors import InputError


@pytest.fixture(scope="module")
def fitted(gaussians):
    X, y, _ = gaussians().sample(800)
    return NeuralPUClassifier(0.3, method="nnpu", max_epochs=12, random_state=0).fit(X, y), X


@pytest.mark.parametrize("name", plots.__all__)
def test_a_notebook_can_show_each_plot(fitted, name):
    model, X = fitted
    what = {"confidence": lambda: (model, X), "important_columns": lambda: [explain(model, X)]}
    figure = getattr(plots, name)(*what.get(name, lambda: [model])())
    assert figure.axes[0].has_data()
    assert figure._repr_svg_().startswith("<svg")


def test_plots_show_the_model_s_own_figures_on_given_axes(fitted):
    model, figure = fitted[0], Figure()
    axes, curves = figure.subplots(3), evaluate(model).curves
    assert plots.roc(evaluate(model), ax=axes[0]) is figure
    assert list(axes[0].lines[0].get_ydata()[1:]) == list(curves.recall.estimate)
    plots.reading_down(model, ax=axes[1])
    assert axes[1].lines[0].get_ydata()[-1] == pytest.approx(model.hidden_positives_)
    plots.prior(model, ax=axes[2])
    [whole] = [line for line in axes[2].lines if line.get_label() == "In the whole list"]
    assert np.interp(0.3, *whole.get_data()) == pytest.approx(model.hidden_positives_)
    with pytest.raises(InputError, match="no epochs"):
        plots.training(KernelPUClassifier())
