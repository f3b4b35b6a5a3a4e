# Usage: structure.R hc|tabu|boot RESAMPLES TABLE. Prints the seconds taken, then one arc a line.
# The table holds codes from 0, and its first row each column's number of states.
suppressMessages(library(bnlearn))
arguments <- commandArgs(trailingOnly = TRUE)
codes <- read.csv(arguments[3])
data <- as.data.frame(lapply(codes, function(column) factor(column[-1], levels = seq_len(column[1]) - 1)))
set.seed(0)
seconds <- system.time(found <- suppressWarnings(switch(arguments[1],
  hc = hc(data, score = "bic"),
  tabu = tabu(data, score = "bic"),
  boot = boot.strength(data, R = as.integer(arguments[2]), algorithm = "hc")
)))[["elapsed"]]
cat(seconds, "\n")
if (arguments[1] != "boot") write.table(arcs(found), quote = FALSE, row.names = FALSE, col.names = FALSE)
