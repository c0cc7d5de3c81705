//! Stored samples of trees, and single trees over their taxa.

use crate::fields::Fields;
use crate::fitted::edges;
use crate::output::{integers, numbers};
use crate::session::Session;
use extendr_api::prelude::*;
use jointasr_core::ccd::{Chunk, NONE, Outline, Sample};
use jointasr_core::error::intact;
use jointasr_core::tree::{Edges, Tree};
use jointasr_core::{Job, Result};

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
