def test_the_edges_help_and_learn_which_classes_meet(run_study, tmp_path):
    found = run_study("segmentation", "--quick")
    assert found["gains"]["nearby context"]["delta"]["pixel_accuracy"] > 0
    assert found["pairs"]["cow"]["grass"] < found["pairs"]["cow"]["water"]
    assert found["best"].summary["value"]["zero_one_loss"] > 0.9 < found["best"].summary["value"]["pixel_accuracy"]
    assert "DINOv2 is left out" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
