//! The part of the tree that distances depend on.

use crate::model::State;
use crate::tree::{Node, Tree};

/// Where a history differs from the reference: places among the varying nodes, in order, with its
/// states.
pub type Members = Vec<(usize, State)>;

/// The nodes at which some history differs, in preorder. Hop counts follow from two numbers each.
pub struct Varying {
    pub usual: Vec<State>,
    pub level: Vec<u32>,
    /// The level of the last common ancestor with the node before.
    pub join: Vec<u32>,
}

impl Varying {
    /// Also returns each internal node's place in the list.
    pub fn new(tree: &Tree, reference: &[State], varies: &[bool]) -> (Self, Vec<u32>) {
        let mut varying = Self { usual: vec![], level: vec![], join: vec![] };
        let (mut level, mut place) = (vec![0; tree.n_inner()], vec![0; tree.n_inner()]);
        let mut join = 0;
        for node in tree.inner() {
            join = join.min(level[tree.parent[node]]);
            level[node] = level[tree.parent[node]] + u32::from(node != Node::ROOT);
            if varies[node] {
                place[node] = varying.usual.len() as u32;
                varying.usual.push(reference[node]);
                varying.level.push(level[node]);
                varying.join.push(std::mem::replace(&mut join, u32::MAX));
            }
        }
        (varying, place)
    }

    pub fn deepest_level(&self) -> u32 {
        self.level.iter().copied().max().unwrap_or(0)
    }

    /// The level of the last common ancestor of two places.
    #[inline(always)]
    pub fn join_between(&self, earlier: usize, later: usize) -> u32 {
        self.join[earlier + 1..=later].iter().fold(u32::MAX, |least, &join| least.min(join))
    }
}
