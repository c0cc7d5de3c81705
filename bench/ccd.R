# From a file of trees to an annotated summary tree, beside ape merely reading the file. The peers'
# times are quoted. JOINTASR_PRESETS names a folder of PRESET.trees from gen_posterior.py.

source("bench/common.R")

preset <- function(name) file.path(Sys.getenv("JOINTASR_PRESETS"), paste0(name, ".trees"))

# A new process, so that its peak memory is this work's alone.
summarise <- function(name, model, method) {
  code <- sprintf(
    "library(jointasr); t <- system.time(summary_tree(ccd(commandArgs(TRUE), '%s', 0), '%s'))[[3]]
    cat(t, gsub('[^0-9]', '', grep('^VmHWM', readLines('/proc/self/status'), value = TRUE)))",
    model,
    method
  )
  runs <- replicate(
    3,
    scan(text = system2("Rscript", shQuote(c("-e", code, preset(name))), TRUE, FALSE), quiet = TRUE)
  )
  list(seconds = stats::median(runs[1, ]), memory = sprintf("(%.0f MB)", max(runs[2, ]) / 1024))
}

row <- function(name, method, peer = NULL, time = NA, goal = NA) {
  ours <- summarise(name, if (method == "map") "CCD0" else "CCD1", method)
  work <- paste0(c(map = "CCD0 MAP", hipstr = "HIPSTR", mcc = "MCC")[[method]], ", `", name, "`")
  report(work, ours$seconds, paste(peer, "(quoted)"), time, goal, ours$memory)
  invisible(ours$seconds)
}

ours <- row("ebov1610", "map", "BEAST 2", 41, 50)
report("The same", ours, "`ape::read.nexus` alone", seconds(read.nexus(preset("ebov1610"))), 5)
row("sars3959", "map", "BEAST 2, unfinished", 235)
row("sars15616", "map", "BEAST X's HIPSTR, CPU", 107, 15)
row("ebov516", "map", "A one-thread trial", 8.3, 2)
beast_x <- c(ebov1610 = 6.9, sars3959 = 17, sars15616 = 107, ebov516 = NA)
for (name in names(beast_x)) {
  for (method in c("hipstr", "mcc")) {
    row(name, method, "BEAST X's HIPSTR", beast_x[[name]], 15)
  }
}

cat("\nTen independent samples of 100 trees: clades that two of their summary trees do not share\n")
lines <- readLines(preset("ebov1610"))
is_tree <- startsWith(lines, "tree ")
samples <- lapply(split(lines[is_tree], rep(1:10, each = 100)), function(trees) {
  path <- tempfile()
  writeLines(c(lines[seq_len(which.max(is_tree) - 1)], trees, "End;"), path)
  ccd(path, burnin = 0)
})
for (method in c("map", "hipstr", "mcc")) {
  trees <- structure(lapply(samples, summary_tree, method), class = "multiPhylo")
  # With the first tree alone as the sample, a clade of the second has support 0 or 1.
  unshared <- utils::combn(10, 2, function(pair) {
    sum(summary_tree(ccd(trees[[pair[1]]], burnin = 0), trees[[pair[2]]])$nodes$support == 0)
  })
  cat(sprintf("%s: %.0f of 1,608 on average\n", method, mean(unshared)))
}
