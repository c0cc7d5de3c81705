# Trees from files or from R as a stored sample, whose form docs/formats.md gives.

read_sample <- function(
  trees, burnin = 0, rooted = NULL, taxa = NULL, annotations = FALSE, skip_damaged = FALSE
) {
  runs <- if (is.character(trees)) trees else as_runs(trees)
  usable <- is.numeric(burnin) &&
    length(burnin) %in% c(1, length(runs)) &&
    all(is.finite(burnin) & burnin >= 0 & (burnin < 1 | burnin == floor(burnin)))
  if (!usable) {
    refuse("burnin", "a share under 1 or a whole number of trees, for all runs or for each", burnin)
  }
  if (length(runs) == 0) {
    refuse("trees", "at least one tree or file", trees)
  }
  burnin <- rep_len(as.double(burnin), length(runs))
  if (is.character(trees)) {
    return(read_sample_files(trees, burnin, rooted, taxa, annotations, check_flag(skip_damaged)))
  }
  collect_sample(runs, burnin, rooted, taxa, check_flag(skip_damaged))
}

read_sample_files <- function(paths, burnin, rooted, taxa, annotations, skip_damaged) {
  keys <- if (is.character(annotations)) {
    enc2utf8(annotations)
  } else if (!check_flag(annotations)) {
    character()
  }
  read <- tryCatch(
    call_rust(
      rs_read_sample, paths = vapply(paths, check_file, ""), burnin = burnin, rooted = rooted,
      taxa = taxa, annotations = keys, skip_damaged = skip_damaged, .label = "Reading trees"
    ),
    jointasr_error_file = function(error) {
      can_skip <- is.null(taxa) && grepl(": line [0-9]+, tree [0-9]+: ", conditionMessage(error))
      abort(
        "file", conditionMessage(error),
        if (can_skip) "\nTo leave out such trees, use ccd(skip_damaged = TRUE)."
      )
    }
  )
  for (run in which(read$is_cut | read$is_open)) {
    cause <- if (read$is_cut[run]) "ends in a tree that is cut short" else "has no `End;`"
    inform(
      quoted(paths[run]), " ", cause,
      ", like a chain that is still running. Using its complete trees."
    )
  }
  warn_skipped(unlist(read$skipped))
  runs <- list(
    run = unname(paths), n_burnin = read$n_burnin, n_used = read$n_used,
    n_skipped = lengths(read$skipped)
  )
  c(read$sample, list(runs = new_table(runs)))
}

warn_skipped <- function(causes) {
  if (length(causes) > 0) {
    warn(
      "Left out ", counted(length(causes), "tree"), ":\n",
      paste(utils::head(causes, 5), collapse = "\n")
    )
  }
}

as_runs <- function(trees) {
  is_run <- function(x) {
    is.list(x) &&
      !inherits(x, "phylo") &&
      all(vapply(unclass(x), is.list, NA)) &&
      (inherits(x, "multiPhylo") || all(vapply(x, inherits, NA, "phylo")))
  }
  if (inherits(trees, "phylo")) {
    return(list(list(trees)))
  }
  if (is_run(trees)) {
    return(list(trees))
  }
  if (!is.list(trees) || !all(vapply(trees, is_run, NA))) {
    refuse("trees", "paths of files, a multiPhylo, or a list of them", trees)
  }
  trees
}

# A multiPhylo may hold the tip names of all its trees once.
plain_trees <- function(run) {
  labels <- attr(run, "TipLabel")
  lapply(unname(unclass(run)), function(phy) {
    if (is.null(labels)) phy else replace(phy, "tip.label", list(labels))
  })
}

collect_sample <- function(runs, burnin, rooted, taxa, skip_damaged) {
  totals <- vapply(runs, function(run) length(unclass(run)), 0L)
  n_burnin <- as.integer(ifelse(burnin < 1, floor(burnin * totals + 1e-9), burnin))
  if (any(n_burnin >= totals)) {
    abort("argument", "No tree is left after the burn-in.")
  }
  run <- rep(seq_along(runs), totals)
  number <- sequence(totals)
  kept <- number > n_burnin[run]
  names <- paste0("tree ", number, if (length(runs) > 1) paste(" of run", run))[kept]
  trees <- unlist(lapply(runs, plain_trees), recursive = FALSE)[kept]
  first <- check_phylo(trees[[1]], need_lengths = FALSE)
  taxa <- taxa %||%
    sort(enc2utf8(c(first$tip.label, first$node.label[sampled_ancestors(first)])), method = "radix")
  if (length(taxa) < 2) {
    abort("tree", "The trees need two taxa or more.")
  }
  rooted <- rooted %||% (sum(first$edge == n_tips(first) + 1L) != 3 || !is.null(first$root.edge))
  trees <- Map(
    function(phy, name) {
      tryCatch(label_taxa(phy, taxa), jointasr_error = function(error) {
        paste0("Cannot use ", name, ". ", conditionMessage(error))
      })
    },
    trees,
    names
  )
  faulty <- vapply(trees, is.character, NA)
  if (any(faulty) && (!skip_damaged || all(faulty))) {
    abort("tree", trees[faulty][[1]])
  }
  warn_skipped(unlist(trees[faulty]))
  sample <- call_rust(
    rs_collect_sample, trees = trees[!faulty], names = names[!faulty], taxa = taxa, rooted = rooted
  )
  tally <- function(chosen) tabulate(run[kept][chosen], length(runs))
  table <- list(
    run = paste("run", seq_along(runs)), n_burnin = n_burnin, n_used = tally(!faulty),
    n_skipped = tally(faulty)
  )
  c(sample, list(runs = new_table(table)))
}

# Which internal nodes have one child, and a label that is no number.
sampled_ancestors <- function(phy) {
  if (is.null(phy$node.label)) {
    return(integer())
  }
  labels <- as.character(phy$node.label)
  one_child <- tabulate(phy$edge[, 1] - n_tips(phy), phy$Nnode) == 1
  which(one_child & !is_unknown(labels) & is.na(suppressWarnings(as.numeric(labels))))
}

# The fields that Rust's Labelled reads.
label_taxa <- function(phy, taxa) {
  phy <- check_phylo(phy, need_lengths = FALSE)
  ancestors <- sampled_ancestors(phy)
  labels <- c(phy$tip.label, phy$node.label[ancestors])
  found <- match(labels, taxa)
  if (anyNA(found)) {
    found[is.na(found)] <- match(bare_name(labels[is.na(found)]), taxa)
  }
  if (anyNA(found) || length(found) != length(taxa) || anyDuplicated(found) > 0) {
    abort(
      "tree",
      "Its taxa differ from the sample's",
      if (anyNA(found)) {
        paste(": it has", listed(labels[is.na(found)]))
      } else {
        paste(": it lacks", listed(taxa[-found]))
      },
      "."
    )
  }
  lengths <- phy$edge.length
  list(
    edge = phy$edge,
    edge.length = as.double(lengths %||% numeric(nrow(phy$edge))),
    tip.label = phy$tip.label,
    taxon = replace(
      integer(n_tips(phy) + phy$Nnode), c(seq_len(n_tips(phy)), n_tips(phy) + ancestors), found
    ),
    has_lengths = !is.null(lengths)
  )
}

# A tree that Rust made. An unrooted one comes with the first taxon alone on one side of a root,
# which goes.
sample_phylo <- function(made, sample) {
  edge <- matrix(made$edge, ncol = 2)
  lengths <- made$length
  root <- length(sample$taxa) + 1L
  if (!sample$rooted && sum(edge == root) == 2 && root > 3) {
    inner <- which(edge[, 2] == root + 1L)
    lengths[edge[, 2] == 1] <- lengths[edge[, 2] == 1] + lengths[inner]
    lengths <- lengths[-inner]
    edge <- edge[-inner, ] - (edge[-inner, ] > root)
  }
  new_phylo(edge, lengths, sample$taxa)
}

# Consecutive trees of a sample, without their annotations.
sample_slice <- function(sample, from, to) {
  n <- length(sample$taxa)
  sizes <- vapply(sample$chunks, function(chunk) length(chunk$order) %/% n, 0L)
  before <- cumsum(sizes) - sizes
  slice <- function(i) {
    skipped <- max(0, from - 1 - before[i])
    part <- function(values, width) {
      values[seq.int(skipped * width + 1, min(sizes[i], to - before[i]) * width)]
    }
    chunk <- sample$chunks[[i]]
    list(
      order = part(chunk$order, n), clade = part(chunk$clade, n - 1),
      height = part(chunk$height, 2 * n - 1), values = list()
    )
  }
  list(
    taxa = sample$taxa, size = sample$size,
    chunks = lapply(which(before < to & before + sizes >= from), slice)
  )
}
