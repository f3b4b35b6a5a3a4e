<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3">
<NETWORK>
<NAME>network</NAME>
<PROPERTY>pgmstudy 1 {"names": {"grade \u00e9": ["grade \u00e9", {"1": 1, "2": 2, "3": 3}]}}</PROPERTY>
<VARIABLE TYPE="nature">
  <NAME>dose &lt;mg&gt;</NAME>
  <OUTCOME>(-inf, 2.5]</OUTCOME>
  <OUTCOME>(2.5, inf)</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>grade é</NAME>
  <OUTCOME>1</OUTCOME>
  <OUTCOME>2</OUTCOME>
  <OUTCOME>3</OUTCOME>
</VARIABLE>
<DEFINITION>
  <FOR>dose &lt;mg&gt;</FOR>
  <TABLE>
    0.1 0.9
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>grade é</FOR>
  <GIVEN>dose &lt;mg&gt;</GIVEN>
  <TABLE>
    1e-10 0.25 0.7499999999
    0.3333333333333333 0.3333333333333333 0.3333333333333333
  </TABLE>
</DEFINITION>
</NETWORK>
</BIF>
