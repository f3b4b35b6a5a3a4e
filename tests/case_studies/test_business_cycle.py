def test_the_forecasts_keep_up_with_an_autoregression_and_miss_the_recession(run_study):
    found = run_study("business_cycle", "--quick")
    assert found["ratios"]["autoregression"] < 1.25
    assert found["last"]["upper"] < found["economy"]["unemployment"].iloc[-1]
