# Usage: gaussian_structure.R hc|tabu TABLE. Prints the seconds taken, then one arc a line.
suppressMessages(library(bnlearn))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2])
seconds <- system.time(found <- match.fun(arguments[1])(data, score = "bic-g"))[["elapsed"]]
cat(seconds, "\n")
write.table(arcs(found), quote = FALSE, row.names = FALSE, col.names = FALSE)
