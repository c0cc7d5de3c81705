# The case study of Boyko et al. (2025): Table 1, and Figures 3 and 4.
#
#   Rscript case-study.R DATA_FOLDER OUTPUT_FOLDER [PHENOTYPE]
#
# DATA_FOLDER holds tree.nwk and traits.csv. The table has the tip names, `host`, and binary traits.
# The phenotype is by default the first of those, and the others are the genotypes.

library(jointasr)

run_study <- function(folder, phenotype = NA, n_draws = 10000) {
  table <- utils::read.csv(
    file.path(folder, "traits.csv"), colClasses = "character", check.names = FALSE
  )
  traits <- setdiff(names(table)[-1], "host")
  phenotype <- if (is.na(phenotype)) traits[1] else phenotype
  first <- fit_markov(file.path(folder, "tree.nwk"), table, phenotype, root = "fitzjohn")
  draw <- function(fit) compute_joint_unc(fit, max_samples = n_draws)
  histories <- draw(first)
  genotypes <- sapply(setdiff(traits, phenotype), simplify = FALSE, function(trait) {
    draw(suppressMessages(fit_markov(first$phy, table, trait, root = "fitzjohn")))
  })
  axes <- find_axes(histories)
  counts <- count_events(
    histories, if ("host" %in% names(table)) stats::setNames(table$host, table[[1]])
  )
  list(
    axes = axes, table = summary(counts, by = axes),
    synchronous = synchronous_events(histories, genotypes, by = axes)
  )
}

write_study <- function(study, folder) {
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  utils::write.csv(study$table, file.path(folder, "table1.csv"), row.names = FALSE)
  utils::write.csv(
    summary(study$synchronous), file.path(folder, "synchronous.csv"), row.names = FALSE
  )
  figures <- list(figure3.png = study$axes, figure4.png = study$synchronous)
  for (name in names(figures)) {
    grDevices::png(file.path(folder, name), width = 11, height = 9, units = "in", res = 200)
    plot(figures[[name]])
    grDevices::dev.off()
  }
}

if (sys.nframe() == 0) {
  arguments <- commandArgs(TRUE)
  if (!length(arguments) %in% 2:3) {
    stop("Usage: Rscript case-study.R DATA_FOLDER OUTPUT_FOLDER [PHENOTYPE]")
  }
  set.seed(1)
  study <- run_study(arguments[1], arguments[3])
  for (part in study) {
    print(part)
    cat("\n")
  }
  write_study(study, arguments[2])
}
