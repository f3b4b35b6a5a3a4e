<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3">
<NETWORK>
<NAME>network</NAME>
<PROPERTY>pgmstudy 2 {"ranges": {"x": {"range": [-2.33, 1.49], "decimals": 2, "grid": [-0.13, 0.010000000000000009], "knots": [-0.8250000000000006, -0.04499999999999993, 0.9250000000000009], "scores": [-1.1219004674623523, 0.05971709978532289, 1.1219004674623523], "rates": [2.3036812329420044, 1.1069637093357676]}}, "provenance": {"learner": "naive_bayes", "settings": {"method": "naive_bayes", "score": "bic", "local": "tables", "target": "y", "equivalent_sample_size": 1.0, "significance_level": 0.01, "effort": 1.0}, "knowledge": {}, "schema": {"bins": 4}, "n_cases": 40, "digest": "3e2c3514"}}</PROPERTY>
<VARIABLE TYPE="nature">
  <NAME>x</NAME>
  <OUTCOME>(-inf, -0.64]</OUTCOME>
  <OUTCOME>(-0.64, -0.04]</OUTCOME>
  <OUTCOME>(-0.04, 0.4]</OUTCOME>
  <OUTCOME>(0.4, inf)</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>g</NAME>
  <OUTCOME>a</OUTCOME>
  <OUTCOME>b</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>y</NAME>
  <OUTCOME>no</OUTCOME>
  <OUTCOME>yes</OUTCOME>
</VARIABLE>
<DEFINITION>
  <FOR>x</FOR>
  <GIVEN>y</GIVEN>
  <TABLE>
    0.34615384615384615 0.34615384615384615 0.15384615384615385 0.15384615384615385
    0.13636363636363635 0.18181818181818182 0.3181818181818182 0.36363636363636365
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>g</FOR>
  <GIVEN>y</GIVEN>
  <TABLE>
    0.5 0.5
    0.5 0.5
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>y</FOR>
  <TABLE>
    0.5476190476190477 0.4523809523809524
  </TABLE>
</DEFINITION>
</NETWORK>
</BIF>
