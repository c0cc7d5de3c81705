//! The tree as the passes walk it.

use super::Evidence;
use crate::tree::{Node, Shape, Tree};
use hashbrown::HashMap;
use std::borrow::Cow;
use std::ops::Range;

/// The most edges in a run. Passes prepare a run at once, and can stop between runs.
pub const RUN: usize = 256;

/// A zero length that must be raised becomes this share of the mean length, by default.
const RAISED_SHARE: f64 = 1e-8;

/// Edges that one thread walks alone, in runs.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// The internal nodes that the part writes to. The first is its root.
    pub nodes: Range<usize>,
    pub inner_runs: Vec<Range<usize>>,
    pub tip_runs: Vec<Range<usize>>,
}

#[derive(Clone, Debug)]
pub struct Layout<'a> {
    pub tree: &'a Tree,
    /// Nodes joined by edges of length zero share a state, so their children hang from the
    /// highest of them. A resolved polytomy then rescales as safely as the polytomy itself.
    pub shape: Cow<'a, Shape>,
    pub length: Cow<'a, [f64]>,
    /// Tips that disagree at distance zero. The edges between them have `raised_length`.
    pub conflicts: Vec<Node>,
    pub raised_length: f64,
    /// Disjoint clades, in order. They depend on the input alone, never on the threads.
    pub blocks: Vec<Part>,
    /// The edges outside the blocks, and those above them.
    pub trunk: Part,
}

impl<'a> Layout<'a> {
    pub fn new(tree: &'a Tree, evidence: &Evidence, raised_length: Option<f64>) -> Self {
        let mut layout = Self {
            tree,
            shape: Cow::Borrowed(&tree.shape),
            length: Cow::Borrowed(&tree.length),
            conflicts: Vec::new(),
            raised_length: raised_length.unwrap_or_else(|| RAISED_SHARE * tree.mean_length()),
            blocks: Vec::new(),
            trunk: Part { nodes: 0..tree.n_inner(), ..Part::default() },
        };
        if tree.length[1..].contains(&0.0) {
            layout.contract();
            layout.separate_conflicts(evidence);
        }
        layout.partition((16_384 / evidence.n_states).max(64));
        layout
    }

    /// The node that holds the likelihoods of an internal node's children.
    pub fn holder(&self, node: Node) -> Node {
        if self.length[node] == 0.0 { self.shape.parent[node] } else { node }
    }

    fn contract(&mut self) {
        let mut shape = self.tree.shape.clone();
        for node in self.tree.edges() {
            let parent = shape.parent[node];
            if self.length[parent] == 0.0 {
                shape.parent[node] = shape.parent[parent];
            }
            if self.length[node] == 0.0 && !shape.is_tip(node) {
                shape.end[node] = Node(node.0 + 1);
            }
        }
        self.shape = Cow::Owned(shape);
    }

    fn separate_conflicts(&mut self, evidence: &Evidence) {
        let tree = self.tree;
        let mut groups: HashMap<Node, Vec<Node>> = HashMap::new();
        for tip in tree.tips() {
            if self.length[tip] == 0.0 && evidence.tip(tip).contains(&0.0) {
                groups.entry(self.shape.parent[tip]).or_default().push(tip);
            }
        }
        groups.retain(|_, tips| {
            !(0..evidence.n_states).any(|state| tips.iter().all(|&t| evidence.tip(t)[state] > 0.0))
        });
        if groups.is_empty() {
            return;
        }
        self.conflicts = groups.values().flatten().copied().collect();
        self.conflicts.sort_by_key(|&tip| tree.ape[tip]);
        // An edge lies between the tips of a group if some of them, but not all, are below it.
        let mut below = vec![0; tree.n_nodes()];
        self.conflicts.iter().for_each(|&tip| below[tip] = 1);
        for node in tree.edges().rev() {
            if tree.length[node] == 0.0 && below[node] > 0 {
                below[tree.parent[node]] += below[node];
                if below[node] < groups[&self.shape.parent[node]].len() {
                    self.length.to_mut()[node] = self.raised_length;
                }
            }
        }
        self.contract();
    }

    fn partition(&mut self, block_size: usize) {
        let tree = self.tree;
        let runs = |edges: Range<usize>| {
            edges.clone().step_by(RUN).map(move |start| start..edges.end.min(start + RUN))
        };
        let (mut next_edge, mut next_tip) = (1, tree.n_inner());
        let mut at = 1;
        while at < tree.n_inner() && tree.n_inner() > block_size {
            let clade = tree.clade(Node::at(at));
            if clade.len() > block_size || self.length[at] == 0.0 {
                at += 1;
                continue;
            }
            if clade.len() >= block_size / 16 {
                let tips = tree.tips_of(clade.clone());
                self.trunk.inner_runs.extend(runs(next_edge..at + 1));
                self.trunk.tip_runs.extend(runs(next_tip..tips.start));
                (next_edge, next_tip) = (clade.end, tips.end);
                self.blocks.push(Part {
                    nodes: clade.clone(),
                    inner_runs: runs(at + 1..clade.end).collect(),
                    tip_runs: runs(tips).collect(),
                });
            }
            at = clade.end;
        }
        self.trunk.inner_runs.extend(runs(next_edge..tree.n_inner()));
        self.trunk.tip_runs.extend(runs(next_tip..tree.n_nodes()));
    }

    /// Pairs each block with its rows of a table that has `width` values for each internal node.
    pub fn split_rows<'t>(
        &self,
        table: &'t mut [f64],
        width: usize,
    ) -> Vec<(&Part, &'t mut [f64])> {
        let (mut rest, mut rest_start) = (table, 0);
        let mut pieces = Vec::with_capacity(self.blocks.len());
        for block in &self.blocks {
            let from_block = &mut rest[(block.nodes.start - rest_start) * width..];
            let (rows, after) = from_block.split_at_mut(block.nodes.len() * width);
            pieces.push((block, rows));
            (rest, rest_start) = (after, block.nodes.end);
        }
        pieces
    }
}
