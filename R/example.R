#' A simulated outbreak
#'
#' Isolates from patients in a hospital outbreak, simulated for this package. Resistance arises and
#' is lost often enough to leave real doubt about its history.
#'
#' The same data are in the files `outbreak.nwk` and `outbreak.csv`, under
#' `system.file("extdata", package = "jointasr")`. There, `outbreak.trees.gz` stands in for a
#' posterior: 100 perturbed copies of the tree, in BEAST's format.
#'
#' @return A list with `phy`, a tree in years, and `data`, a table with a row for each `isolate`:
#'   * `host`, the patient, and `ward`;
#'   * `phenotype`, a factor: `"susceptible"` or `"resistant"`;
#'   * genotypes, as 0 or 1. `porin` and `plasmid` were simulated to arise with resistance,
#'     `compensator` after it, and `marker_1` to `marker_3` independently of it.
#' @examples
#' outbreak <- example_outbreak()
#' outbreak$phy
#' head(outbreak$data)
#' @export
example_outbreak <- function() {
  path <- function(file) system.file("extdata", file, package = "jointasr", mustWork = TRUE)
  data <- utils::read.csv(path("outbreak.csv"))
  data$phenotype <- factor(data$phenotype, c("susceptible", "resistant"))
  # So that ape's methods print and plot the tree.
  loadNamespace("ape")
  list(phy = read_tree_file(path("outbreak.nwk")), data = data)
}
