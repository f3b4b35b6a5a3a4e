<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3">
<NETWORK>
<NAME>network</NAME>
<PROPERTY>pgmstudy 2 {"names": {"kids": ["kids", {"0": 0, "1": 1, "2": 2}]}, "ranges": {"moved": {"range": [19722.958333333332, 19761.958333333332], "decimals": 5, "dates": {"dtype": "datetime64[us, Europe\u002fParis]", "step": "D"}, "grid": [19722.958333333332, 1.0], "knots": [19724.458333333332, 19734.458333333332, 19750.458333333332, 19759.458333333332], "scores": [-1.6022926552158765, -0.5157047936930385, 0.5157047936930386, 1.4132720201514097], "rates": [0.23054447520326396, 0.18707962224232738]}}, "state_counts": {"kids": [[0, 40], [1, 20], [2, 20]]}, "provenance": {"learner": "hill_climb", "settings": {"seed": 0}, "knowledge": {"tiers": [["kids"], ["moved"]]}, "schema": {"counts": "n"}, "n_cases": 80, "digest": "f15d5f38"}}</PROPERTY>
<VARIABLE TYPE="nature">
  <NAME>kids</NAME>
  <OUTCOME>0</OUTCOME>
  <OUTCOME>1</OUTCOME>
  <OUTCOME>2</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>moved</NAME>
  <OUTCOME>(-inf, 19742]</OUTCOME>
  <OUTCOME>(19742, inf)</OUTCOME>
</VARIABLE>
<DEFINITION>
  <FOR>kids</FOR>
  <TABLE>
    0.4939759036144578 0.25301204819277107 0.25301204819277107
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>moved</FOR>
  <GIVEN>kids</GIVEN>
  <TABLE>
    0.5 0.5
    0.5 0.5
    0.5 0.5
  </TABLE>
</DEFINITION>
</NETWORK>
</BIF>
