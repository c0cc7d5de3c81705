//! A tree over numbered taxa, on its way into a sample or out of one.

use super::NONE;
use crate::tree::Tree;

/// Every node comes after its parent, and the first is the root.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    pub parent: Vec<u32>,
    /// [`NONE`] for an internal node.
    pub taxon: Vec<u32>,
    /// NaN where it is not known.
    pub length: Vec<f64>,
}

impl Outline {
    #[inline]
    pub fn add(&mut self, parent: u32, taxon: u32, length: f64) -> u32 {
        self.parent.push(parent);
        self.taxon.push(taxon);
        self.length.push(length);
        self.parent.len() as u32 - 1
    }

    pub fn n_nodes(&self) -> usize {
        self.parent.len()
    }

    /// `taxon_of` takes ape's number less one. An internal node that has a taxon is a sampled
    /// ancestor, and gets a tip of length zero.
    pub fn from_tree(tree: &Tree, has_lengths: bool, taxon_of: impl Fn(usize) -> u32) -> Self {
        let taxon: Vec<u32> = tree.ape.iter().map(|number| taxon_of(number.index())).collect();
        let length = if has_lengths { tree.length.clone() } else { vec![f64::NAN; tree.n_nodes()] };
        let mut outline =
            Self { parent: tree.parent.iter().map(|node| node.0).collect(), taxon, length };
        tree.inner().for_each(|node| outline.hang_ancestor(node.0));
        outline
    }

    /// Moves the taxon of an internal node, if it has one, to a new tip of length zero.
    pub fn hang_ancestor(&mut self, node: u32) {
        let taxon = std::mem::replace(&mut self.taxon[node as usize], NONE);
        if taxon != NONE {
            self.add(node, taxon, 0.0);
        }
    }

    /// The same tree with `taxon` alone on one side of the root. Also gives, for each new node, the
    /// old one whose edge it has.
    pub fn rooted_at(&self, taxon: u32) -> (Self, Vec<u32>) {
        let tip = self.taxon.iter().position(|&own| own == taxon).unwrap_or(0);
        let (mut rooted, mut origin, mut place) =
            (Self::default(), vec![NONE, tip as u32], vec![NONE; self.n_nodes()]);
        rooted.add(0, NONE, 0.0);
        place[tip] = rooted.add(0, taxon, self.length[tip]);
        let (mut below, mut above) = (tip, 0);
        while below != 0 {
            let (node, first) = (self.parent[below] as usize, below == tip);
            above = rooted.add(above, NONE, if first { 0.0 } else { self.length[below] });
            origin.push(if first { NONE } else { below as u32 });
            (place[node], below) = (above, node);
        }
        for node in 1..self.n_nodes() {
            if place[node] == NONE {
                place[node] = rooted.add(
                    place[self.parent[node] as usize],
                    self.taxon[node],
                    self.length[node],
                );
                origin.push(node as u32);
            }
        }
        (rooted, origin)
    }

    /// The two columns of ape's `edge`, and the lengths, in cladewise order. Tip i is taxon i − 1.
    /// An outline that is in preorder keeps that order: edge i is above node i + 1.
    pub fn ape_edges(&self) -> (Vec<i32>, Vec<i32>, Vec<f64>) {
        let n = self.n_nodes();
        let mut size = vec![1; n];
        (1..n).rev().for_each(|node| size[self.parent[node] as usize] += size[node]);
        let (mut next, mut preorder) = (vec![1; n], vec![0; n]);
        for node in 1..n {
            let place = next[self.parent[node] as usize];
            next[self.parent[node] as usize] += size[node];
            (preorder[place], next[node]) = (node, place + 1);
        }
        let mut number: Vec<i32> =
            self.taxon.iter().map(|&taxon| taxon.wrapping_add(1) as i32).collect();
        let first_inner = number.iter().filter(|&&number| number > 0).count() as i32 + 1;
        let inner = preorder.iter().filter(|&&node| self.taxon[node] == NONE);
        inner.zip(first_inner..).for_each(|(&node, own)| number[node] = own);
        let edges = || preorder[1..].iter();
        let parent = edges().map(|&node| number[self.parent[node] as usize]).collect();
        (
            parent,
            edges().map(|&node| number[node]).collect(),
            edges().map(|&node| self.length[node]).collect(),
        )
    }
}
