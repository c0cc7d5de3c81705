# Work in chunks, wherever future::plan() says. With no plan it stays here, on Rust's threads.

n_workers <- function() {
  planned <- isNamespaceLoaded("future") || nzchar(Sys.getenv("R_FUTURE_PLAN"))
  if (!planned || inherits(future::plan(), "sequential")) {
    0
  } else {
    future::nbrOfWorkers()
  }
}

# `n` things in at most `most` runs of consecutive numbers.
chunk_numbers <- function(n, most) {
  unname(split(seq_len(n), ceiling(seq_len(n) * min(n, max(1, most)) / n)))
}

# Calls work(piece(numbers), input) for each chunk of numbers. `what` names the things in errors.
map_chunks <- function(chunks, piece, work, input, what) {
  if (n_workers() == 0) {
    if (length(chunks) == 1) {
      return(list(work(piece(chunks[[1]]), input)))
    }
    return(lapply(cli::cli_progress_along(chunks, paste("Working through", what)), function(i) {
      work(piece(chunks[[i]]), input)
    }))
  }
  # A future that cannot start or finish raises a FutureError; the work's own errors pass as they
  # are.
  naming_chunk <- function(i, code) {
    tryCatch(code, FutureError = function(error) {
      abort(
        "worker", "A worker failed on chunk ", i, " of ", length(chunks), " (", what, " ",
        min(chunks[[i]]), " to ", max(chunks[[i]]), "), so there is no result. ",
        conditionMessage(error)
      )
    })
  }
  results <- futures <- vector("list", length(chunks))
  collect <- function(i) {
    results[i] <<- list(naming_chunk(i, future::value(futures[[i]])))
    futures[i] <<- list(NULL)
  }
  running <- function() which(!vapply(futures, is.null, NA))
  for (i in seq_along(chunks)) {
    # Wait here for a free worker, so that a failure is laid to the chunk that had it.
    while (length(running()) >= n_workers()) {
      done <- Filter(function(j) naming_chunk(j, future::resolved(futures[[j]])), running())
      if (length(done) == 0) Sys.sleep(0.01) else lapply(done, collect)
    }
    job <- list(work = work, piece = piece(chunks[[i]]), input = input, max_memory = max_memory())
    futures[[i]] <- naming_chunk(i, start_future(job))
  }
  lapply(running(), collect)
  results
}

start_future <- function(job) {
  former <- options(future.globals.maxSize = Inf)
  on.exit(options(former))
  future::future(run_job(job), globals = list(run_job = run_job, job = job), seed = NULL)
}

# On a worker: use the cores that it was given, and no more.
run_job <- function(job) {
  former <- options(
    jointasr.threads = max(1L, future::availableCores()), jointasr.max_memory = job$max_memory
  )
  on.exit(options(former))
  job$work(job$piece, job$input)
}

#' Repeat work over many items, on any number of machines
#'
#' Like [lapply()], but in chunks through the future framework. After `future::plan("multisession")`
#' the chunks run in local processes, and after `future::plan(future.batchtools::batchtools_slurm)`
#' on a cluster. [screen_traits()] and [reconstruct_across_trees()] follow the plan in the same way.
#'
#' Each item has its own seed, drawn from R's generator, so the results are identical under every
#' plan. A worker uses as many threads as `future::availableCores()` gives it. If a worker dies, the
#' error names its chunk.
#'
#' @param x A vector or list of items.
#' @param fun A function of one item. Pass what it needs in `...`: the global variables of this
#'   session do not exist on a worker, though jointasr's functions do.
#' @param ... Passed to `fun`.
#' @return A list with one result for each item.
#' @examples
#' outbreak <- example_outbreak()
#' set.seed(1)
#' gains <- map_replicates(c("porin", "plasmid"), function(trait, outbreak) {
#'   fit <- fit_markov(outbreak$phy, outbreak$data, trait)
#'   summary(event_distribution(fit))
#' }, outbreak)
#' do.call(rbind, gains)
#' @export
map_replicates <- function(x, fun, ...) {
  if (!is.function(fun)) {
    refuse("fun", "a function", fun)
  }
  seeds <- sample.int(.Machine$integer.max, length(x))
  piece <- function(numbers) list(items = x[numbers], seeds = seeds[numbers])
  chunks <- chunk_numbers(length(x), max(20, 4 * min(n_workers(), 250)))
  results <- map_chunks(chunks, piece, run_replicates, list(fun = fun, more = list(...)), "items")
  stats::setNames(do.call(c, c(list(list()), results)), names(x))
}

run_replicates <- function(piece, input) {
  if (!"package:jointasr" %in% search()) {
    attachNamespace("jointasr")
    on.exit(detach("package:jointasr"))
  }
  lapply(seq_along(piece$seeds), function(i) {
    with_seed(
      piece$seeds[i], do.call(input$fun, c(list(piece$items[[i]]), input$more), quote = TRUE)
    )
  })
}
