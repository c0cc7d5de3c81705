sources <- utils::read.delim(data_file("posteriors", "SOURCES.tsv"))

read_posterior <- function(file, ...) suppressMessages(ccd(data_file("posteriors", file), ...))

# Heights, named by the taxa of each clade.
clade_heights <- function(phy) {
  depth <- ape::node.depth.edgelength(phy)
  labels <- gsub("'", "", phy$tip.label)
  clades <- c(
    labels,
    vapply(ape::prop.part(phy), function(tips) paste(sort(labels[tips]), collapse = " "), "")
  )
  stats::setNames(max(depth) - depth, clades)[order(clades)]
}

test_that("every file is read whole", {
  for (row in split(sources, sources$file)) {
    x <- read_posterior(row$file, burnin = 0)
    expect_equal(c(x$n_trees, length(x$taxa)), c(row$trees, row$taxa))
    expect_equal(x$rooted, !grepl("unrooted", row$notes))
    tree <- summary_tree(x)
    expect_equal(tree_probability(x, tree), tree$log_probability)
    written <- write_annotated_tree(tree, withr::local_tempfile())
    expect_equal(tree_probability(x, written), tree$log_probability)
  }
})

tree_lines <- function(path, n) {
  copy <- tempfile()
  writeLines(c(utils::head(readLines(path), n), "End;"), copy)
  copy
}

expect_scores <- function(x, expected) {
  for (model in c("ccd0", "ccd1", "ccd2")) {
    own <- expected[[model]]
    if (is.null(own)) {
      next
    }
    fitted <- ccd(x, toupper(model))
    expect_equal(c(fitted$n_clades, fitted$n_splits), c(own$clades, own$splits))
    expect_within(
      c(fitted$entropy, summary_tree(fitted)$log_probability),
      c(own$entropy_recursive, own$map_log_probability), 1e-8
    )
  }
  score <- function(method) summary_tree(x, method)$log_clade_credibility
  exact <- c(
    map = expected$ccd0$log_clade_credibility, hipstr = expected$hipstr$log_clade_credibility,
    mcc = expected$mcc$log_clade_credibility
  )
  for (method in names(exact)) {
    expect_within(score(method), exact[[method]], 1e-8)
  }
  for (method in names(expected$beast_x)) {
    theirs <- expected$beast_x[[method]]
    # BEAST X loses the last tree of a file that has no End.
    if (theirs$trees_read < x$n_trees + x$runs$n_burnin) {
      x <- ccd(tree_lines(x$runs$run, -1))
    }
    expect_within(score(method), theirs$log_clade_credibility, 1e-4)
  }
}

for (path in Sys.glob(data_file("posteriors", "expected", "*.json"))) {
  expected <- jsonlite::fromJSON(path)
  if (!is.null(expected$file)) {
    test_that(paste(expected$file, "gives BEAST's answers"), {
      x <- read_posterior(expected$file)
      expect_equal(c(x$n_trees, x$runs$n_burnin), c(expected$trees_used, expected$burnin_trees))
      expect_scores(x, expected)
      expect_equal(summary_tree(x, "mcc")$sample_index, expected$mcc$index_after_burnin_1based)
      expect_within(
        summary_tree(x)$nodes$height[length(x$taxa) + 1], expected$ccd0$root_height_ca, 1e-8
      )
      for (model in c("ccd0", "ccd1", "ccd2")) {
        own <- expected[[model]]
        logs <- suppressMessages(tree_probability(
          ccd(x, toupper(model)), data_file("posteriors", expected$file)
        ))
        expect_within(logs[expected$burnin_trees + 1:3], own$first3_log_probability, 1e-8)
        # Best trees can tie, so the heights are compared on BEAST's.
        for (heights in c("ca", "mean")) {
          text <- own[[paste0("newick_", heights, "_heights")]]
          if (is.null(text)) {
            next
          }
          theirs <- ape::read.tree(text = text)
          expect_within(
            clade_heights(summary_tree(x, theirs, heights)), clade_heights(theirs), 1e-8
          )
        }
      }
    })
    next
  }
  # The presets take minutes to generate, so they are checked where they are at hand.
  test_that(paste(expected$generator, "gives the peers' and the trial's answers"), {
    file <- file.path(Sys.getenv("JOINTASR_PRESETS"), sub("json$", "trees", basename(path)))
    skip_if_not(file.exists(file), "JOINTASR_PRESETS does not hold it")
    x <- ccd(file, burnin = 0)
    expect_scores(x, expected)
    trial <- expected$unconfirmed
    expect_equal(
      c(x$n_clades, x$n_splits, ccd(x, "CCD1")$n_splits),
      c(trial$clades, trial$splits0, trial$splits1)
    )
    scores <- vapply(
      c("map", "hipstr", "mcc"), function(method) summary_tree(x, method)$log_clade_credibility, 0
    )
    expect_within(
      c(scores, x$best$log_probability),
      unlist(trial[c("ccd0_lcc", "hipstr", "mcc", "ccd0_map_logp")]), 1e-8
    )
    # At 15,616 taxa the trial is 3e-8 out: 113-bit arithmetic gives 12184.51583761726.
    expect_equal(x$entropy, trial$ccd0_entropy, tolerance = 1e-11)
  })
}
