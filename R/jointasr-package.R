#' @section Options:
#' * `jointasr.threads`: the number of threads. By default, all available cores; one inside
#'   [parallel::mclapply()]. Results do not depend on it.
#' * `jointasr.max_memory`: the most bytes that one result may take, 8e9 by default. A call that
#'   would pass it stops with an error before it allocates.
#'
#' @section Errors:
#' Every error has the class `jointasr_error`, and one of `jointasr_error_argument`, `_tree`,
#' `_data`, `_model`, `_root`, `_impossible`, `_file`, `_limit`, `_worker` or `_damaged`. Warnings
#' have the class `jointasr_warning`, and messages `jointasr_message`.
#'
#' @section Saving results:
#' Results are plain R data with a format version. They survive [saveRDS()] and can be sent to
#' other processes.
#' @useDynLib jointasr, .registration = TRUE
#' @keywords internal
"_PACKAGE"

max_states <- 1024L

loaded <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  loaded$process <- Sys.getpid()
}

`%||%` <- function(x, y) if (is.null(x)) y else x
