name: jointasr
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base=4.5
  - rust>=1.89
  # Imports
  - r-ape
  - r-cli
  - r-data.table
  - r-dbscan
  # Tests
  - r-future
  - r-jsonlite
  - r-phytools
  - r-proxy
  - r-testthat
  - r-tibble
  - r-withr
  # Lint and documentation
  - r-codetools
  - pandoc
  - qpdf
  - r-knitr
  - r-lintr
  - r-pkgdown
  - r-rmarkdown
  - r-roxygen2
  # Peers in the benchmarks
  - r-castor
  - r-rtsne
