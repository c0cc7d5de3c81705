path <- system.file("extdata", "outbreak.trees.gz", package = "jointasr")
posterior <- ccd(path)
lines <- readLines(path)
first_tree <- which.max(startsWith(lines, "tree "))

tree_file <- function(lines, sep = "\n") {
  file <- tempfile(fileext = ".trees")
  writeLines(enc2utf8(lines), file, sep = sep, useBytes = TRUE)
  file
}

newick_ccd <- function(..., model = "CCD0") ccd(tree_file(c(...)), model, burnin = 0)

figures <- function(x) summary(x)[c("n_trees", "n_clades", "n_splits", "entropy")]

test_that("files, multiPhylo objects and several runs give one answer", {
  trees <- ape::read.nexus(tree_file(lines))
  expect_equal(figures(ccd(trees)), figures(posterior))
  expect_equal(ccd(path, burnin = 0.29)$n_trees, 71)
  newick <- tree_file(
    ape::write.tree(lapply(trees[41:100], ape::ladderize) |> structure(class = "multiPhylo")),
    "\r\n"
  )
  runs <- ccd(c(tree_file(c(lines[seq_len(first_tree + 49)], "End;")), newick), burnin = c(0.2, 10))
  expect_equal(figures(runs), figures(posterior))
  expect_equal(figures(ccd(list(trees[1:50], trees[41:100]), burnin = 10)), figures(posterior))
  expect_identical(withr::with_options(list(jointasr.threads = 1), ccd(path)), posterior)
  expect_output(print(posterior), "90 rooted trees on 120 taxa")

  agreement <- compare_runs(runs)
  expect_equal(
    agreement$second[1], clade_probabilities(ccd(newick, burnin = 10), agreement$taxa[1])$frequency
  )
  expect_equal(
    as.data.frame(compare_runs(ccd(trees[11:50], burnin = 0), ccd(newick, burnin = 10))),
    as.data.frame(agreement)
  )
  expect_output(print(agreement), "Average standard deviation")
  expect_draws(plot(agreement))
})

test_that("a running chain gives its complete trees", {
  expect_message(open <- ccd(tree_file(utils::head(lines, -1))), "no `End;`")
  expect_equal(figures(open), figures(posterior))
  cut <- c(utils::head(lines, -1), substr(lines[first_tree], 1, 500))
  expect_message(expect_equal(figures(ccd(tree_file(cut))), figures(posterior)), "cut short")
})

test_that("a damaged tree is named, and costs only itself when it is skipped", {
  at <- first_tree + 49
  damages <- list(
    substr(lines[at], 1, 500), paste0(substr(lines[at], 1, 30), "[&open"),
    sub("[(]1\\[", "(zebra[", lines[at]), sub(":0", ":x", lines[at]), substring(lines[at], 400)
  )
  clean <- ccd(tree_file(lines[-at]), burnin = 10)
  for (damage in damages) {
    file <- tree_file(replace(lines, at, damage))
    expect_refusal(ccd(file), "file", paste0(basename(file), ": line ", at, ", tree 50"))
    expect_refusal(ccd(file), "file", "skip_damaged = TRUE")
    expect_warning(skipped <- ccd(file, skip_damaged = TRUE), "Left out 1 tree")
    expect_equal(figures(skipped), figures(clean))
  }
  expect_refusal(newick_ccd("((a,b),c);", "(a,b);"), "file", "lacks \"c\"")
  mixed <- ape::read.tree(text = c("((a,b),c);", "((a,d),c);"))
  expect_refusal(ccd(mixed, burnin = 0), "tree", "tree 2")
  expect_warning(expect_equal(ccd(mixed, burnin = 0, skip_damaged = TRUE)$n_trees, 1), "\"d\"")
  expect_refusal(ccd(path, burnin = 100), "file", "burn-in")
})

test_that("sampled ancestors are one thing, however they are written", {
  as_tip <- newick_ccd("(((a:1,s:0):1,b:2):1,c:3);")
  as_node <- "(((a:1)s:1,(b:1):1):1,c:3);"
  expect_equal(summary_tree(newick_ccd(as_node)), summary_tree(as_tip))
  expect_equal(summary_tree(ccd(ape::read.tree(text = as_node), burnin = 0)), summary_tree(as_tip))
})

test_that("unrooted samples are summarised as unrooted", {
  written <- c(
    "(a:1,b:2,(c:3,(d:4,e:5):6):7);", "(d:4,e:5,((b:2,a:1):7,c:3):6);",
    "[&U] ((a:1,b:2):3,(c:3,(d:4,e:5):6):4);"
  )
  expect_message(x <- newick_ccd(written), "unrooted")
  expect_equal(x$entropy, 0)
  expected <- ape::cophenetic.phylo(ape::read.tree(text = written[1]))
  for (tree in list(
    summary_tree(x), summary_tree(x, ape::read.tree(text = written[2])), sample_trees(x)[[1]]
  )) {
    expect_false(ape::is.rooted(tree))
    expect_equal(ape::cophenetic.phylo(tree)[letters[1:5], letters[1:5]], expected)
  }
  expect_equal(
    clade_probabilities(x, list(c("a", "b"), c("d", "e"), c("a", "c")))$probability, c(1, 1, 0)
  )
  expect_equal(rogue_taxa(x)$entropy_saved, rep(0, 5))
})

test_that("polytomies are never resolved silently", {
  trees <- c("((a,b,c),(d,e));", "(((a,b),c),(d,e));", "((a,b,c),(d,e));")
  expect_message(x <- newick_ccd(trees), "polytomies, first in tree 1")
  expect_equal(summary_tree(x)$log_clade_credibility, log(1 / 3))
  expect_equal(summary_tree(x, "majority")$Nnode, 3)
  expect_refusal(summary_tree(x, "hipstr"), "tree", "tree 1 of")
  expect_refusal(ccd(x, "CCD1"), "tree", "polytomy")
  expect_refusal(summary_tree(quietly(newick_ccd(trees[1]))), "tree", "polytomy")
})

test_that("annotations are summarised, and any name comes back from a file", {
  names <- c("it's; (a)", "007", "Zo\u00eb [x]")
  tips <- paste0("'", gsub("'", "''", names), "'")
  tree <- function(host, rate, height) {
    sprintf(
      "((%1$s:%2$d,%3$s:[&rate=9]%2$d)[&host=\"%4$s\",at={%5$d,2}]:[&rate=%5$d]1,%6$s:%7$d);",
      tips[1], height, tips[2], host, rate, tips[3], height + 1
    )
  }
  x <- newick_ccd(tree("bat", 1, 1), tree("pig, wild", 2, 2), tree("bat", 9, 6))
  result <- summary_tree(x)
  node <- as.list(result$nodes[5, ])
  expected <- list(
    height = 3, height_median = 2, height_upper = 6, rate = 4, rate_median = 2, at1 = 4, at2 = 2,
    host = "bat", host_probability = 2 / 3
  )
  expect_equal(node[names(expected)], expected)
  expect_equal(result$categories$value, c("bat", "pig, wild"))
  expect_equal(summary_tree(x, heights = "median")$nodes$height[5], 2)
  expect_false(
    "rate" %in% names(summary_tree(ccd(x$runs$run, burnin = 0, annotations = "host"))$nodes)
  )

  file <- write_annotated_tree(result, withr::local_tempfile())
  expect_match(
    readLines(file), "posterior=1,height=3,height_median=2,height_95%_HPD={1,6}", fixed = TRUE,
    all = FALSE
  )
  again <- summary_tree(ccd(file, burnin = 0))
  expect_setequal(again$tip.label, names)
  expect_equal(
    again$nodes[5, c("height", "rate", "host")], result$nodes[5, c("height", "rate", "host")]
  )
})

test_that("summary trees are ape's own, in order of their scores", {
  trees <- lapply(c(map = "map", hipstr = "hipstr", mcc = "mcc"), summary_tree, x = posterior)
  expect_false(is.unsorted(-round(vapply(trees, `[[`, 0, "log_clade_credibility"), 9)))
  expect_equal(
    vapply(trees, `[[`, 0, "log_probability"), vapply(trees, tree_probability, 0, x = posterior)
  )
  tree <- trees$map
  expect_gte(min(tree$edge.length), 0)
  by_ape <- ape::read.nexus(write_annotated_tree(tree, withr::local_tempfile()))
  expect_equal(unname(ape::cophenetic.phylo(by_ape)), unname(ape::cophenetic.phylo(tree)))
  expect_equal(
    tree$nodes$support[-(1:120)],
    ape::prop.clades(tree, ape::read.nexus(tree_file(lines))[11:100], rooted = TRUE) / 90
  )
  expect_output(print(tree), "Log clade credibility")
  expect_draws(plot(tree))
  expect_draws(plot(posterior, clade = c("iso001", "iso030")))
  expect_refusal(plot(ape::drop.tip(tree, 1)), "damaged", "Annotate it again")
})

test_that("trees are drawn, listed and ranked with their probabilities", {
  for (model in c("CCD0", "CCD1", "CCD2")) {
    x <- ccd(posterior, model)
    top <- enumerate_trees(x, 5)
    logs <- tree_probability(x, top)
    expect_equal(logs[1], x$best$log_probability)
    expect_equal(credible_level(x, top)[1], 0)
    drawn <- withr::with_seed(1, sample_trees(x, 300))
    expect_equal(tree_probability(x, drawn), vapply(drawn, `[[`, 0, "log_probability"))
    expect_equal(-mean(tree_probability(x, drawn)), x$entropy, tolerance = 0.05)
  }
  expect_equal(as.data.frame(x)$probability, as.data.frame(x)$frequency)
})

test_that("a wandering taxon is the rogue, and the models are compared", {
  x <- newick_ccd(
    "(((a,r),b),(c,d));", "((a,(b,r)),(c,d));", "((a,b),((c,r),d));", "((a,b),(c,(d,r)));"
  )
  rogues <- rogue_taxa(x)
  expect_equal(
    as.list(rogues[1, ]), list(taxon = "r", entropy_saved = x$entropy, ccd1_saved = log(4))
  )

  table <- compare_ccds(posterior)
  expect_setequal(table$model, c("CCD0", "CCD1", "CCD2"))
  expect_false(is.unsorted(table$coverage[order(table$model, decreasing = TRUE)]))
  repeated <- compare_ccds(
    newick_ccd(rep(c("(((a,b),c),d);", "((a,b),(c,d));", "(a,(b,(c,d)));"), 10)), 2
  )
  expect_equal(repeated$squared_error[repeated$model != "CCD0"], c(0, 0))
  expect_equal(repeated$log_probability[1], log(1 / 3))
  expect_equal(repeated$model[3], "CCD0")
})

test_that("a deep ladder is summarised and written", {
  n <- 5e4
  ladder <- paste0(strrep("(", n), "t0:1", paste0(",t", 1:n, ":1):1", collapse = ""), ";")
  tree <- summary_tree(newick_ccd(ladder, ladder))
  expect_equal(tree$log_clade_credibility, 0)
  expect_equal(read_tree_file(write_annotated_tree(tree, withr::local_tempfile()))$Nnode, n)
})

test_that("an edited ccd gives an error, not a crash", {
  edits <- list(list(size = 1:5), list(taxa = letters), list(size = rev(posterior$sample$size)))
  for (edit in edits) {
    expect_error(
      summary_tree(utils::modifyList(posterior, list(sample = edit)), "hipstr"),
      class = "jointasr_error_damaged"
    )
  }
})
