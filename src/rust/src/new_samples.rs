//! Samples of trees from files or from R, in the form that R stores.

use crate::fields::Fields;
use crate::output::{counts, integers, numbers, texts};
use crate::samples::Labelled;
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::ccd::{Collected, Collector, Reading, read_files};
use jointasr_core::treefile::TreeFile;
use jointasr_core::{ErrorKind, Result};

/// Each chunk is freed as soon as R has its copy.
fn collected_to_r(collected: Collected) -> List {
    let lossy = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
    let chunks =
        collected.chunks.into_iter().filter(|chunk| !chunk.order.is_empty()).map(|chunk| {
            let values = List::from_values(chunk.values.iter().map(|column| numbers(column)));
            list!(
                order = integers(&chunk.order),
                clade = integers(&chunk.clade),
                height = numbers(&chunk.height),
                values = values
            )
        });
    let columns = collected.columns.iter().map(|column| {
        let levels: Vec<String> = column.levels.iter().map(lossy).collect();
        list!(
            key = texts([lossy(&column.key)].iter()),
            component = column.component as i32,
            levels = texts(levels.iter())
        )
    });
    list!(
        taxa = texts(collected.taxa.iter()),
        rooted = collected.rooted,
        n_trees = collected.n_trees as i32,
        size = integers(&collected.size),
        chunks = List::from_values(chunks.collect::<Vec<_>>()),
        columns = List::from_values(columns),
        polytomy = texts(collected.polytomy.iter())
    )
}

#[extendr]
fn rs_read_sample(input: Robj) -> Robj {
    respond(input, |input, session| {
        let paths = input.texts("paths")?;
        let reading = Reading {
            burnin: input.numbers("burnin")?.to_vec(),
            rooted: input.optional("rooted", Fields::flag)?,
            taxa: input.optional("taxa", Fields::texts)?,
            annotations: input.optional("annotations", Fields::texts)?,
            skip_damaged: input.flag("skip_damaged")?,
        };
        let (collected, reports) = session
            .run(|job| read_files(|file| TreeFile::open(paths[file].as_ref()), &reading, job))?;
        Ok(list!(
            sample = collected_to_r(collected),
            n_burnin = counts(reports.iter().map(|report| report.n_burnin)),
            n_used = counts(reports.iter().map(|report| report.n_used)),
            is_cut = reports.iter().map(|report| report.is_cut).collect::<Vec<_>>(),
            is_open = reports.iter().map(|report| report.is_open).collect::<Vec<_>>(),
            skipped = List::from_values(reports.iter().map(|report| texts(report.skipped.iter())))
        ))
    })
}

/// `names` says what to call each of `trees` in an error.
#[extendr]
fn rs_collect_sample(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (fields, names, taxa) =
            (input.lists("trees")?, input.texts("names")?, input.texts("taxa")?);
        let trees: Vec<Labelled> = fields.iter().map(Labelled::read).collect::<Result<_>>()?;
        let (n_taxa, mut collector) = (taxa.len(), Collector::new(taxa, input.flag("rooted")?));
        let in_tree = |number: usize, cause: String| {
            ErrorKind::Tree.error(format!("Cannot use {}. {cause}", names[number]))
        };
        let outline = |number: usize| {
            Ok(trees[number].outline(n_taxa).map_err(|error| in_tree(number, error.message))?.1)
        };
        session.run(|job| {
            collector.add_outlines(trees.len(), outline, |number| names[number].clone(), job)
        })?;
        Ok(collected_to_r(collector.collected))
    })
}

extendr_module! {
    mod new_samples;
    fn rs_read_sample;
    fn rs_collect_sample;
}
