# Writes the files beside it: Rscript make.R
d <- data.frame(
  size = factor(c("small", "large", NA, "medium"), c("small", "medium", "large", "huge"), ordered = TRUE),
  region = factor(c("NA", "EU", "EU", "NA"), c("NA", "EU")),
  n = c(1L, NA, 3L, 4L),
  x = c(1.234, 2.5, NA, -1),
  name = c("Zo\u00eb", NA, "b", "c"),
  day = as.Date(c("2024-01-31", NA, "2024-02-01", "2024-02-02"))
)
d$answer <- structure(c(2, 1, 9, 1), labels = c(yes = 1, no = 2, refused = 9), na_values = 9,
                      class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
other <- data.frame(a = 1:3)
f <- function(x) x + 1
saveRDS(d, "table.rds")
save(d, f, file = "table-and-function.RData", compress = "xz")
save(d, other, file = "two-tables.rda", compress = "bzip2")
saveRDS(matrix(1:4, 2), "matrix.rds")
saveRDS(data.frame(a = 1:2, a = 3:4, check.names = FALSE), "same-names.rds")
