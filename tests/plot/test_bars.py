import pytest

from pgmstudy.errors import PgmStudyError
from pgmstudy.infer import marginals
from pgmstudy.models import sinus_network
from pgmstudy.plot import plot_network
from tests import mixed, oracles


def texts(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.texts]


def test_bars_are_as_long_as_the_probabilities():
    answer = marginals(model := sinus_network(), {"Nose": "yes"}, do={"Allergy": "no"})
    ax = plot_network(model, marginals=answer)
    widths = [
        [path.get_extents().width for path in own.get_paths()] for own in ax.collections if own.get_gid() == "bars"
    ]
    shares = [bar / track for own in widths for track, bar in zip(own[::2], own[1::2], strict=True)]
    names = [text for text in texts(ax) if text in model]
    assert shares == pytest.approx([share for name in names for share in answer[name]])
    assert texts(ax).count("observed") == texts(ax).count("set") == 1


def test_a_measurement_shows_its_mean_and_interval():
    answer = marginals(model := mixed.conditional_gaussian(), {"y": 0.75})
    mean, _, low, high = answer["x"]
    assert {f"{mean:.3g}", f"{low:.3g} to {high:.3g}", "0.75"} <= set(texts(plot_network(model, marginals=answer)))


def test_many_and_awkward_states_stay_inside_their_box():
    states = ["$a$", "WWWWWWWWWWWWWWWWWWWWWWWW", *"cdefghij"]
    model = oracles.network({"A": states}, {("A",): [0.5, 0.2, 0.1, 0.1, 0.05, 0.046, 0.004, 0, 0, 0]})
    ax = plot_network(model, marginals=marginals(model))
    assert {r"\$a\$", "3 others", "<1%", "0%"} <= set(texts(ax))
    box, bars = (own.get_paths()[0].transformed(ax.transData).get_extents() for own in ax.collections[-2:])
    assert all(box.x0 < text.get_window_extent().x0 and text.get_window_extent().x1 < box.x1 for text in ax.texts)
    assert all(box.y0 < text.get_window_extent().y0 and text.get_window_extent().y1 < box.y1 for text in ax.texts)
    assert all(text.get_window_extent().x1 < bars.x0 for text in ax.texts if text.get_ha() == "left")


def test_other_results_are_refused():
    with pytest.raises(PgmStudyError, match="takes the result of"):
        plot_network(sinus_network(), marginals={"Nose": "yes"})
    with pytest.raises(PgmStudyError, match="nothing for 'Allergy'"):
        plot_network(sinus_network(), marginals=marginals(oracles.two_nodes()))
