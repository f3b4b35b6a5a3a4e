import numpy as np
import pandas as pd

from pgmstudy.datasets import generate_scenes
from pgmstudy.plot import plot_class_table, plot_penalty_search, plot_segmentations

NAMES = ["$x^$", "_hidden", "<script>", "cow", "boat"]


def test_a_class_has_one_colour_in_every_panel_and_its_name_lies_in_its_region():
    scenes = generate_scenes(2)
    gappy = [np.where(mask == 1, -1, mask) for mask in scenes.masks]
    panels = {"$a^$": scenes.masks, "Truth": gappy, "Doubt": [np.full((60, 80), 0.5)] * 2}
    figure = plot_segmentations(scenes.images, panels, class_names=NAMES)
    figure.canvas.draw()
    whole, partial = (np.asarray(ax.images[0].get_array()) for ax in figure.axes[1:3])
    assert (whole[gappy[0] >= 0] == partial[gappy[0] >= 0]).all() and (partial[gappy[0] < 0] == 255).all()
    assert len(figure.legends[0].get_texts()) == 6
    [(x, y)] = [text.get_position() for text in figure.axes[1].texts if text.get_text() == "cow"]
    assert scenes.masks[0][y, x] == 3


def test_the_table_and_the_search_show_their_numbers():
    table = pd.DataFrame(np.arange(25.0).reshape(5, 5), NAMES, NAMES)
    ax = plot_class_table(table)
    ax.figure.canvas.draw()
    np.testing.assert_array_equal(ax.images[0].get_array(), table)
    search = pd.DataFrame({"penalty": [0, 1, 4] * 2, "contrast": np.repeat([0, 0.5], 3)})
    ax = plot_penalty_search(search.assign(hamming_loss=[0.3, 0.2, 0.4, 0.3, 0.25, 0.1]))
    assert ax.lines[0].get_ydata().tolist() == [0.3, 0.2, 0.4]
    assert ax.collections[0].get_offsets().tolist() == [[4, 0.1]]
