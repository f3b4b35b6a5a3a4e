"""Notes stay records on their way from inference to the terminal and to a checkpoint."""

import pandas as pd
import pytest

from pgmstudy.cli import console
from pgmstudy.cli.checkpoints import CODEC
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.estimate import Estimate
from pgmstudy.infer import predict, solving
from pgmstudy.infer.methods import Sampled, joined_notes, method_note
from pgmstudy.models import sinus_network
from pgmstudy.notes import as_note, led_by, note


def test_warnings_carry_their_records():
    with pytest.warns(PgmStudyWarning) as caught:
        solving.marked(pd.Series(), Sampled(0.0123))
        predict(sinus_network(), pd.DataFrame({"Flu": ["maybe"]}), "Sinus", unseen="ignore")
    sampled, unseen = (as_note(each.message) for each in caught)
    assert (sampled.kind, sampled.figures["stderr"]) == ("sampled_with_error", 0.0123)
    assert (unseen.kind, unseen.columns) == ("unseen", ("Flu",))


def test_a_checkpoint_keeps_a_note_as_a_record():
    own = joined_notes("", led_by("tree", method_note(Sampled(0.5)), ["tree"]))
    restored = CODEC.loads(CODEC.dumps(Estimate(1.0, note=own))).note
    assert restored == own
    assert vars(restored) == vars(own)


def test_a_note_is_shown_once_whatever_leads_it(capsys):
    console.shown_notes.clear()
    for text in (led_by("a.csv", note("dates", ["when"])), note("dates", ["when"]), "Done. One.", "Done. Two."):
        console.note(text)
    assert capsys.readouterr().err.count("Note: ") == 3
