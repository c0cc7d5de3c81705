//! Reads files of trees into a sample: one batch is parsed in parallel while the last is added.

use super::annotations::Annotations;
use super::flatten::Flattened;
use super::{Collected, Collector, NONE, Outline};
use crate::treefile::{Newick, TreeFile, TreeText};
use crate::{Job, Result};
use hashbrown::HashMap;
use rayon::prelude::*;
use std::sync::Arc;

const BATCH_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// For each file: the share of its trees to drop if under one, and else their number.
    pub burnin: Vec<f64>,
    /// By default, what the first tree says or looks like.
    pub rooted: Option<bool>,
    /// By default, those of the first tree, sorted.
    pub taxa: Option<Vec<String>>,
    /// The keys of the annotations to keep; by default, all.
    pub annotations: Option<Vec<String>>,
    pub skip_damaged: bool,
}

#[derive(Clone, Debug, Default)]
pub struct FileReport {
    pub n_burnin: usize,
    pub n_used: usize,
    /// Why each tree that was skipped is unusable.
    pub skipped: Vec<String>,
    /// The last tree is cut short; there is no `End;`.
    pub is_cut: bool,
    pub is_open: bool,
}

/// The next tree, unless it is a last one that is still being written.
fn next_complete(file: &mut TreeFile, report: &mut FileReport) -> Result<Option<TreeText>> {
    let tree = file.next_tree()?;
    let is_cut = |tree: &TreeText| {
        tree.is_unfinished() && tree.number > 1 && tree.parse(&mut Newick::default()).is_err()
    };
    report.is_cut |= tree.as_ref().is_some_and(is_cut);
    report.is_open = file.is_open;
    Ok(tree.filter(|_| !report.is_cut))
}

fn count_burnin(burnin: f64, open: impl Fn() -> Result<TreeFile>, job: &Job) -> Result<usize> {
    if burnin == 0.0 || burnin >= 1.0 {
        return Ok(burnin as usize);
    }
    let (mut file, mut total) = (open()?, 0.0);
    while next_complete(&mut file, &mut FileReport::default())?.is_some() {
        job.check()?;
        total += 1.0;
    }
    // 0.29 × 100 is just under 29 in floating point.
    Ok((burnin * total + 1e-9) as usize)
}

fn start_sample(tree: &TreeText, reading: &Reading) -> Result<Collector> {
    let mut newick = Newick::default();
    tree.parse(&mut newick)?;
    let named = newick.nodes.iter().filter(|node| tree.is_taxon(node));
    let mut taxa =
        reading.taxa.clone().map_or_else(|| named.map(|node| tree.name(node)).collect(), Ok)?;
    taxa.sort_unstable();
    taxa.dedup();
    if taxa.len() < 2 || taxa[0].is_empty() {
        return Err(tree.error("it needs two taxa or more, each with a name"));
    }
    let rooted = reading.rooted.or(tree.is_rooted()).unwrap_or(newick.nodes[0].n_children != 3);
    Ok(Collector::new(taxa, rooted))
}

struct Parser<'a> {
    reading: &'a Reading,
    taxa: Vec<String>,
    rooted: bool,
    /// From the tokens of the present translate table, and from names, to taxa.
    numbers: HashMap<Vec<u8>, u32>,
}

impl<'a> Parser<'a> {
    fn new(reading: &'a Reading, collected: &Collected, tree: &TreeText) -> Self {
        let by_name: HashMap<_, _> =
            collected.taxa.iter().map(|name| name.as_bytes().to_vec()).zip(0..).collect();
        let mut numbers = by_name.clone();
        let translated = |(token, name): &(Vec<u8>, Vec<u8>)| {
            (token.clone(), by_name.get(name).copied().unwrap_or(NONE))
        };
        numbers.extend(tree.source.translation.iter().map(translated));
        Self { reading, taxa: collected.taxa.clone(), rooted: collected.rooted, numbers }
    }

    fn flatten(&self, tree: &TreeText, newick: &mut Newick) -> Result<Flattened> {
        tree.parse(newick)?;
        let (nodes, mut ancestors) = (&newick.nodes, Vec::new());
        let mut taxon = vec![NONE; nodes.len()];
        for (at, node) in nodes.iter().enumerate().filter(|(_, node)| node.n_children < 2) {
            taxon[at] = self.numbers.get(&*tree.token(node)).copied().unwrap_or(NONE);
            if taxon[at] == NONE && node.n_children == 0 {
                return Err(tree.error(format!(
                    "its taxa differ from the first tree's: it has {:?}",
                    tree.name(node)?
                )));
            }
            ancestors.extend((taxon[at] != NONE && node.n_children == 1).then_some(at as u32));
        }
        let (parent, length) = nodes.iter().map(|node| (node.parent, node.length)).unzip();
        let mut outline = Outline { parent, taxon, length };
        ancestors.iter().for_each(|&node| outline.hang_ancestor(node));
        let flattened = Flattened::new(&outline, self.taxa.len(), self.rooted);
        let (mut flat, slots) =
            flattened.map_err(|misfit| tree.error(misfit.describe(&self.taxa)))?;
        let tip_of =
            |node| ancestors.binary_search(&node).map_or(NONE, |place| slots[nodes.len() + place]);
        // RevBayes's `index` only numbers the nodes.
        let wanted = |key: &[u8]| {
            self.reading
                .annotations
                .as_ref()
                .map_or(key != b"index", |keys| keys.iter().any(|k| k.as_bytes() == key))
        };
        let slots_of = |node: u32| [slots[node as usize], tip_of(node)];
        flat.annotations =
            Annotations::parse(tree.text(), newick, 2 * self.taxa.len() - 1, slots_of, wanted);
        Ok(flat)
    }
}

/// Trees that share a translate table. `next` holds the first of them, and then the one after the
/// last.
fn take_batch(
    file: &mut TreeFile,
    next: &mut Option<TreeText>,
    report: &mut FileReport,
) -> Result<Vec<TreeText>> {
    let (mut batch, mut bytes): (Vec<TreeText>, _) = (Vec::new(), 0);
    let same_table = |batch: &[TreeText], tree: &TreeText| {
        batch.first().is_none_or(|first| Arc::ptr_eq(&first.source, &tree.source))
    };
    while let Some(tree) =
        next.take_if(|tree| (bytes < BATCH_BYTES || batch.len() < 4) && same_table(&batch, tree))
    {
        bytes += tree.text().len();
        batch.push(tree);
        *next = next_complete(file, report)?;
    }
    Ok(batch)
}

fn read_file(
    mut file: TreeFile,
    n_burnin: usize,
    reading: &Reading,
    collector: &mut Option<Collector>,
    job: &Job,
) -> Result<FileReport> {
    let mut report = FileReport { n_burnin, ..FileReport::default() };
    let mut next = next_complete(&mut file, &mut report)?;
    while let Some(tree) =
        next.as_ref().filter(|tree| tree.number <= n_burnin || collector.is_none())
    {
        job.check()?;
        match (tree.number > n_burnin).then(|| start_sample(tree, reading)) {
            Some(Ok(started)) => {
                *collector = Some(started);
                break;
            }
            Some(Err(error)) if !reading.skip_damaged => return Err(error),
            other => report.skipped.extend(other.and_then(Result::err).map(|error| error.message)),
        }
        next = next_complete(&mut file, &mut report)?;
    }
    let (Some(collector), Some(first)) = (collector, &next) else {
        return Err(file.error(if n_burnin > 0 {
            "no tree is left after the burn-in"
        } else {
            "it holds no tree"
        }));
    };
    let (mut parser, mut source) =
        (Parser::new(reading, &collector.collected, first), first.source.clone());
    let (mut trees, mut numbers) = (Vec::new(), Vec::new());
    let mut batch = take_batch(&mut file, &mut next, &mut report)?;
    while !batch.is_empty() || !trees.is_empty() {
        if let Some(first) = batch.first().filter(|first| !Arc::ptr_eq(&first.source, &source)) {
            (parser, source) =
                (Parser::new(reading, &collector.collected, first), first.source.clone());
        }
        let add_and_read = || {
            collector.add(
                std::mem::take(&mut trees),
                |place| format!("tree {} of {}", numbers[place], source.name),
                job,
            )?;
            take_batch(&mut file, &mut next, &mut report)
        };
        let parse = || {
            batch
                .par_iter()
                .map_init(Newick::default, |newick, tree| parser.flatten(tree, newick))
                .collect::<Vec<_>>()
        };
        let (following, parsed) = rayon::join(add_and_read, parse);
        numbers.clear();
        for (text, outcome) in batch.iter().zip(parsed) {
            match outcome {
                Ok(tree) => {
                    trees.push(tree);
                    numbers.push(text.number);
                }
                Err(error) if reading.skip_damaged => report.skipped.push(error.message),
                Err(error) => return Err(error),
            }
        }
        report.n_used += trees.len();
        job.advance(batch.len())?;
        batch = following?;
    }
    Ok(report)
}

/// `open` opens a file by its number. A share of burn-in takes one more pass, to count the trees.
pub fn read_files(
    open: impl Fn(usize) -> Result<TreeFile>,
    reading: &Reading,
    job: &Job,
) -> Result<(Collected, Vec<FileReport>)> {
    let (mut collector, mut reports) = (None, Vec::new());
    for (number, &burnin) in reading.burnin.iter().enumerate() {
        let n_burnin = count_burnin(burnin, || open(number), job)?;
        reports.push(read_file(open(number)?, n_burnin, reading, &mut collector, job)?);
    }
    match collector.filter(|collector| collector.collected.n_trees > 0) {
        Some(collector) => Ok((collector.collected, reports)),
        None => Err(open(0)?.error("it holds no usable tree")),
    }
}
