//! The changes of one history.

use super::NO_STATE;
use crate::tree::{Node, Tree};

/// The edges that count, with the groups at their two ends.
#[inline(always)]
pub fn counted_edges<'a>(
    tree: &'a Tree,
    groups: &'a [u16],
) -> impl Iterator<Item = (Node, u16, u16)> + 'a {
    let ends = tree.parent.iter().zip(groups).enumerate().skip(1);
    ends.map(|(node, (&parent, &to))| (Node::at(node), groups[parent], to))
        .filter(|edge| edge.2 != NO_STATE)
}

/// Edges by the group they come from and then the one they go to: all of them, then those to tips.
pub fn transition_counts(tree: &Tree, groups: &[u16], n_groups: usize) -> Vec<i32> {
    let cells = n_groups * n_groups;
    let mut counts = vec![0; 2 * cells];
    for (node, from, to) in counted_edges(tree, groups) {
        counts[usize::from(tree.is_tip(node)) * cells
            + usize::from(from) * n_groups
            + usize::from(to)] += 1;
    }
    let (all, to_tips) = counts.split_at_mut(cells);
    all.iter_mut().zip(to_tips).for_each(|(all, to_tips)| *all += *to_tips);
    counts
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Introduction {
    /// The node below the change; or the root, which comes from [`NO_STATE`].
    pub node: Node,
    pub from: u16,
    pub to: u16,
    /// The tips that descend from it with no further change.
    pub size: u32,
}

/// `origin` is scratch space.
pub fn introductions(tree: &Tree, groups: &[u16], origin: &mut Vec<u32>) -> Vec<Introduction> {
    let mut found = vec![Introduction { node: Node::ROOT, from: NO_STATE, to: groups[0], size: 0 }];
    origin.resize(tree.n_nodes(), 0);
    for (node, from, to) in counted_edges(tree, groups) {
        origin[node] = origin[tree.parent[node]];
        if from != to {
            origin[node] = found.len() as u32;
            found.push(Introduction { node, from, to, size: 0 });
        }
        found[origin[node] as usize].size += u32::from(tree.is_tip(node));
    }
    found
}
