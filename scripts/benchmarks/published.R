# Usage: published.R NETWORKS OUT ROWS MOST. For the first MOST networks, writes a sample, the true arcs and tabu's.
suppressMessages(library(bnlearn))
arguments <- commandArgs(trailingOnly = TRUE)
write_case <- function(file) {
  network <- get(load(file))
  set.seed(0)
  data <- rbn(network, as.integer(arguments[3]))
  stopifnot(!anyNA(data))
  found <- suppressWarnings(tabu(data[sample(ncol(data))]))
  stem <- file.path(arguments[2], sub("\\.rda$", "", basename(file)))
  write.csv(data, paste0(stem, ".rows"), row.names = FALSE)
  writeLines(names(Filter(is.factor, data)), paste0(stem, ".factors"))
  write.csv(arcs(network), paste0(stem, ".truth"), row.names = FALSE)
  write.csv(arcs(found), paste0(stem, ".tabu"), row.names = FALSE)
}
# A process for each, since bnlearn crashes on some. Those are left out.
for (file in head(list.files(arguments[1], "\\.rda$", full.names = TRUE), as.integer(arguments[4]))) {
  parallel::mccollect(parallel::mcparallel(write_case(file)))
}
