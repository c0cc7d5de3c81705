tree <- "((007:1,010:1):1,(1e3:1,Zo\u00eb:1):1,x:2):0;"
rows <- c("tip,ward", "007,m\u00e9decine", "010,m\u00e9decine", "1e3,ICU", "Zo\u00eb,ICU", "x,ICU")

saved <- function(lines, sep = "\n", encoding = "UTF-8") {
  path <- tempfile()
  writeBin(iconv(paste0(lines, sep, collapse = ""), "UTF-8", encoding, toRaw = TRUE)[[1]], path)
  path
}

fit_files <- function(table, phy = saved(tree), trait = "ward") {
  fit_markov(phy, table, trait)[c("loglik", "states")]
}

clean <- fit_files(saved(rows))

test_that("tables as people save them give the clean file's result", {
  expect_identical(clean$states, c("ICU", "m\u00e9decine"))
  variants <- list(
    chartr(",", ";", rows), chartr(",", "\t", rows), replace(rows, 1, "\ufefftip,WARD"),
    c("Isolates of 2024", "", rows), append(rows, c("", "  ", ","), 3), gsub(",", " , ", rows),
    paste0("\"", sub(",", "\",\"", rows), " \""), paste0(rows, ","),
    c("Isolates,", "of 2024,", ",", rows)
  )
  for (lines in variants) {
    expect_identical(expect_silent(fit_files(saved(lines, "\r\n"))), clean)
  }
  expect_identical(
    fit_files(saved(sub("ICU", "\"the \"\"ICU\"\"\"", rows)))$states[2], "the \"ICU\""
  )
})

test_that("tables that cannot be trusted are refused with the cause", {
  expect_refusal(fit_files(saved(rows[-1])), "data", "header of `data` starts with the tip \"007\"")
  expect_refusal(fit_files(saved(c("a,,b", paste0(rows, ",1")))), "data", "one row of names")
  expect_refusal(fit_files(saved(replace(rows, 4, "1e3,ICU,extra"))), "file", "number of cells")
  expect_refusal(fit_files(saved(rows[1])), "file", "a row for each tip")
  for (encoding in c("latin1", "UTF-16")) {
    expect_refusal(fit_files(saved(rows, encoding = encoding)), "file", "UTF-8")
  }
})

test_that("trees as programs write them give the clean file's result", {
  nexus <- c(
    "#nexus", "[made by hand; twice]", "begin trees;", paste("tree * one = [&R]", tree), "end;"
  )
  for (lines in list(
    nexus, gsub(",", ",\r\n  ", tree), gsub(":1", "[&a=1]:[b]1", tree),
    sub("x", "'x'", paste0("\ufeff", tree))
  )) {
    expect_identical(fit_files(saved(rows), saved(lines, "\r\n")), clean)
  }
  expect_refusal(fit_files(saved(rows), saved(tree, encoding = "latin1")), "file", "UTF-8")
})

test_that("every kind of table in R gives the file's result", {
  table <- utils::read.csv(text = rows, colClasses = "character", encoding = "UTF-8")
  by_row_name <- data.frame(ward = table$ward, row.names = table$tip)
  kinds <- list(
    table, tibble::as_tibble(table), data.table::as.data.table(table), as.matrix(table),
    by_row_name, as.matrix(by_row_name), as.data.frame(lapply(table, factor))[5:1, ]
  )
  for (kind in kinds) {
    expect_identical(expect_silent(fit_files(kind)), clean)
  }
})

test_that("tip names come from the first column or the row names, whichever has more", {
  phy <- ape::read.tree(text = "((1:1,2:1):1,((3:1,4:1):1,5:1):1);")
  tips <- function(data, ...) suppressWarnings(fit_markov(phy, data, ...))$evidence
  named <- c("1" = "1", "2" = "1", "3" = "2", "4" = "2", "5" = "2")
  # A sorted table's row names are its old row numbers, which are tip names here too.
  sorted <- data.frame(tip = c(5, 3, 1, 4, 2), state = c(2, 2, 1, 2, 1))[c(3, 5, 2, 4, 1), ]
  expect_equal(tips(sorted), tips(named))
  expect_equal(tips(sorted[-1, ]), tips(named[-1]))
  by_row <- data.frame(state = named, other = 0)[5:1, ]
  expect_equal(tips(by_row, "state"), tips(named))
  rownames(by_row) <- sQuote(5:1, FALSE)
  expect_equal(tips(by_row, "state"), tips(named))
})

test_that("a file of genotypes may have a title, decimals and an empty column", {
  outbreak <- example_outbreak()
  genotypes <- outbreak$data[c("isolate", "porin", "plasmid")]
  screen <- function(genotypes) {
    withr::with_seed(1, screen_traits(outbreak$phy, outbreak_fit(), genotypes, n_nulls = 50))
  }
  lines <- c("Genes,,,", "isolate,porin,plasmid,", do.call(sprintf, c("%s,%.1f,%d,", genotypes)))
  expect_identical(expect_silent(screen(saved(lines))), screen(genotypes))
})
