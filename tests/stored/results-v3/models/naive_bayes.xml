<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3">
<NETWORK>
<NAME>network</NAME>
<PROPERTY>pgmstudy 2 {"ranges": {"x": {"range": [-2.25, 4.0], "decimals": 2, "grid": [0.63, 0.010000000000000009], "knots": [-1.3250000000000017, 0.3949999999999998, 1.655000000000001, 3.5150000000000023], "scores": [-1.6022926552158765, -0.5157047936930385, 0.5157047936930386, 1.501085946044025], "rates": [3.0071018504773566, 1.0155561238188953]}}, "provenance": {"learner": "naive_bayes", "settings": {"method": "naive_bayes", "score": "bic", "local": "tables", "target": "y", "equivalent_sample_size": 1.0, "significance_level": 0.01, "effort": 1.0}, "knowledge": {}, "schema": {"bins": 4}, "n_cases": 80, "digest": "603c6d41"}}</PROPERTY>
<VARIABLE TYPE="nature">
  <NAME>x</NAME>
  <OUTCOME>(-inf, 0.03]</OUTCOME>
  <OUTCOME>(0.03, 0.92]</OUTCOME>
  <OUTCOME>(0.92, 2]</OUTCOME>
  <OUTCOME>(2, inf)</OUTCOME>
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
    0.4375 0.2916666666666667 0.1875 0.08333333333333333
    0.025 0.2 0.325 0.45
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>g</FOR>
  <GIVEN>y</GIVEN>
  <TABLE>
    0.17391304347826086 0.8260869565217391
    0.7368421052631579 0.2631578947368421
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>y</FOR>
  <TABLE>
    0.5487804878048781 0.45121951219512196
  </TABLE>
</DEFINITION>
</NETWORK>
</BIF>
