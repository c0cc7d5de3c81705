//! Summary trees: making, annotating and writing them.

use crate::fields::Fields;
use crate::fitted::edges;
use crate::output::{counts, numbers_of};
use crate::samples::{Labelled, outline_to_r, with_sample};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::ccd::{
    ColumnSummary, NodeSummary, Spread, annotate, greedy_consensus, hipstr, majority_consensus,
    most_credible,
};
use jointasr_core::tree::Tree;
use jointasr_core::treefile::{AnnotatedTree, Category, NumericAnnotation};

/// The topology of a summary tree, and for the MCC tree its place in the sample.
#[extendr]
fn rs_summary_topology(input: Robj) -> Robj {
    respond(input, |input, session| {
        let method = input.text("method")?;
        let (tree, place) = with_sample(input, session, |sample| match method {
            "mcc" => Ok(most_credible(sample))
                .map(|place| (sample.outline(&sample.trees[place]).0, place + 1)),
            "hipstr" | "mrhipstr" => Ok((hipstr(sample, method == "mrhipstr")?, 0)),
            "majority" => Ok((majority_consensus(sample)?, 0)),
            _ => Ok((greedy_consensus(sample)?, 0)),
        })?;
        Ok(list!(tree = outline_to_r(&tree), place = place as i32))
    })
}

fn spreads_to_r<'a>(spreads: impl Iterator<Item = &'a Spread> + Clone) -> List {
    let column = |part: fn(&Spread) -> f64| numbers_of(spreads.clone().map(part));
    list!(
        mean = column(|s| s.mean),
        median = column(|s| s.median),
        lower = column(|s| s.lower),
        upper = column(|s| s.upper)
    )
}

fn column_to_r(nodes: &[&NodeSummary], column: usize) -> List {
    let (mut spreads, mut shares) = (Vec::new(), Vec::new());
    for (node, summary) in nodes.iter().enumerate() {
        match &summary.columns[column] {
            ColumnSummary::Numbers(spread) => spreads.push(*spread),
            ColumnSummary::Levels(levels) => {
                shares.extend(levels.iter().map(|&(level, share)| (node + 1, level + 1, share)))
            }
        }
    }
    if !spreads.is_empty() {
        return spreads_to_r(spreads.iter());
    }
    let share = numbers_of(shares.iter().map(|own| own.2));
    list!(
        node = counts(shares.iter().map(|own| own.0)),
        level = counts(shares.iter().map(|own| own.1)),
        share = share
    )
}

/// Every node of `target`, in ape's order.
#[extendr]
fn rs_annotate(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (target, columns) = (input.list("target")?, input.list("sample")?.lists("columns")?);
        let is_text: Vec<bool> = columns.iter().map(|column| column.length("levels") > 0).collect();
        let (target, by_ancestor, level) =
            (Labelled::read(&target)?, input.flag("by_ancestor")?, input.number("level")?);
        let rooted = input.list("sample")?.flag("rooted")?;
        let (tree, found) = with_sample(input, session, |sample| {
            let (tree, outline) = target.outline(sample.n_taxa)?;
            Ok((tree, annotate(sample, rooted, &outline, &is_text, by_ancestor, level)?))
        })?;
        let by_number = || tree.by_number().iter().map(|&node| &found.nodes[node]);
        let nodes: Vec<_> = by_number().map(|node| &node.0).collect();
        Ok(list!(
            support = numbers_of(nodes.iter().map(|node| node.support)),
            log_clade_credibility = found.log_clade_credibility,
            is_resolved = found.is_resolved,
            above = spreads_to_r(by_number().map(|node| &node.1)),
            height = spreads_to_r(nodes.iter().map(|node| &node.height)),
            columns =
                List::from_values((0..is_text.len()).map(|column| column_to_r(&nodes, column)))
        ))
    })
}

fn read_numeric(own: &Fields) -> Result<NumericAnnotation<'_>> {
    let part = |name| own.numbers(name);
    let parts = [part("centre")?, part("median")?, part("lower")?, part("upper")?];
    Ok(NumericAnnotation { key: own.text("key")?.into(), parts })
}

fn read_category(own: &Fields) -> Result<Category<'_>> {
    Ok(Category {
        key: own.text("key")?.into(),
        node: own.integers("node")?,
        value: own.texts("value")?,
        probability: own.numbers("probability")?,
    })
}

#[extendr]
fn rs_write_tree(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (phy, numbers, categories) =
            (input.list("phy")?, input.lists("numbers")?, input.lists("categories")?);
        let tree = AnnotatedTree {
            tree: &Tree::new(edges(&phy)?)?,
            length: input.numbers("length")?,
            tip_labels: &phy.texts("tip.label")?,
            rooted: input.flag("rooted")?,
            support: input.numbers("support")?,
            level: input.text("level")?,
            numbers: numbers.iter().map(read_numeric).collect::<Result<_>>()?,
            categories: categories.iter().map(read_category).collect::<Result<_>>()?,
        };
        let path = input.text("path")?;
        session.run(|job| tree.write(path.as_ref(), job))
    })
}

extendr_module! {
    mod summary_trees;
    fn rs_summary_topology;
    fn rs_annotate;
    fn rs_write_tree;
}
