//! Samples of trees, to R and back.

use crate::fields::Fields;
use crate::fitted::edges;
use crate::output::{counts, integers, numbers, texts};
use crate::session::{Session, respond};
use extendr_api::prelude::*;
use jointasr_core::ccd::{Chunk, Collected, Collector, NONE, Outline, Reading, Sample, read_files};
use jointasr_core::error::intact;
use jointasr_core::tree::{Edges, Tree};
use jointasr_core::treefile::TreeFile;
use jointasr_core::{ErrorKind, Job, Result};

/// Keeps alive the lists of a stored sample.
struct SampleFields {
    sample: Fields,
    chunks: Vec<(Fields, Vec<Robj>)>,
}

struct StoredSample<'a> {
    n_taxa: usize,
    size: &'a [i32],
    chunks: Vec<Chunk<'a>>,
}

impl SampleFields {
    fn new(input: &Fields, name: &str) -> Result<Self> {
        let sample = input.list(name)?;
        let with_values = |chunk: Fields| chunk.items("values").map(|values| (chunk, values));
        Ok(Self {
            chunks: sample.lists("chunks")?.into_iter().map(with_values).collect::<Result<_>>()?,
            sample,
        })
    }

    fn read(&self) -> Result<StoredSample<'_>> {
        let mut chunks = Vec::new();
        for (chunk, values) in &self.chunks {
            let values = values
                .iter()
                .map(|column| column.as_real_slice().unwrap_or_default().into())
                .collect();
            let (order, clade) = (chunk.integers("order")?.into(), chunk.integers("clade")?.into());
            chunks.push(Chunk { order, clade, height: chunk.numbers("height")?.into(), values });
        }
        Ok(StoredSample {
            n_taxa: self.sample.length("taxa"),
            size: self.sample.integers("size")?,
            chunks,
        })
    }
}

impl StoredSample<'_> {
    fn sample<'a>(&'a self, job: &'a Job) -> Result<Sample<'a>> {
        Sample::new(self.n_taxa, self.size, &self.chunks, job)
    }
}

/// Runs `work` on the `sample` field.
pub fn with_sample<T: Send>(
    input: &Fields,
    session: &Session,
    work: impl FnOnce(&Sample) -> Result<T> + Send,
) -> Result<T> {
    let fields = SampleFields::new(input, "sample")?;
    let stored = fields.read()?;
    session.run(|job| work(&stored.sample(job)?))
}

/// Runs `work` on the fields `sample` and `other`, which must have the same taxa.
pub fn with_samples<T: Send>(
    input: &Fields,
    session: &Session,
    work: impl FnOnce(&Sample, &Sample) -> Result<T> + Send,
) -> Result<T> {
    let fields = SampleFields::new(input, "other")?;
    let other = fields.read()?;
    with_sample(input, session, |sample| {
        let other = other.sample(sample.job)?;
        intact(other.n_taxa == sample.n_taxa, "list of taxa")?;
        work(sample, &other)
    })
}

pub fn outline_to_r(outline: &Outline) -> List {
    let (parent, child, length) = outline.ape_edges();
    list!(edge = integers(&[parent, child].concat()), length = numbers(&length))
}

/// A `phylo` with the fields `taxon`, for each tip and perhaps each node, and `has_lengths`.
pub struct Labelled<'a> {
    edges: Edges<'a>,
    taxon: &'a [i32],
    has_lengths: bool,
}

impl<'a> Labelled<'a> {
    pub fn read(phy: &'a Fields) -> Result<Self> {
        Ok(Self {
            edges: edges(phy)?,
            taxon: phy.integers("taxon")?,
            has_lengths: phy.flag("has_lengths")?,
        })
    }

    /// The outline's nodes are the tree's, in traversal order.
    pub fn outline(&self, n_taxa: usize) -> Result<(Tree, Outline)> {
        intact(self.taxon.iter().all(|&taxon| taxon <= n_taxa as i32), "list of taxa")?;
        let tree = Tree::new(self.edges)?;
        let taxon_of = |node: usize| {
            self.taxon.get(node).filter(|&&taxon| taxon > 0).map_or(NONE, |&taxon| taxon as u32 - 1)
        };
        let outline = Outline::from_tree(&tree, self.has_lengths, taxon_of);
        Ok((tree, outline))
    }
}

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
    mod samples;
    fn rs_read_sample;
    fn rs_collect_sample;
}
