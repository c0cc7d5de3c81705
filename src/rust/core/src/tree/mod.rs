//! A rooted tree, checked and laid out for traversal. Nothing here recurses.

mod drawing;
mod node;
mod shape;

pub use drawing::Drawing;
pub use node::{ApeNode, Node};
pub use shape::Shape;

use crate::{Error, ErrorKind, Result};
use std::ops::{Deref, Range};

/// A tree as ape holds it: the two columns of `edge`, and `edge.length`.
#[derive(Clone, Copy)]
pub struct Edges<'a> {
    pub parent: &'a [i32],
    pub child: &'a [i32],
    pub length: &'a [f64],
    pub n_tips: usize,
}

/// Children are visited in the order of their ape numbers, so positions do not depend on the
/// order of the edges. Stored histories rely on that.
#[derive(Clone, Debug)]
pub struct Tree {
    pub shape: Shape,
    /// The length of the edge above each node; zero for the root.
    pub length: Vec<f64>,
    pub ape: Vec<ApeNode>,
    position: Vec<Node>,
    /// Where the tips of each internal node begin, and one entry more.
    first_tip: Vec<Node>,
}

impl Deref for Tree {
    type Target = Shape;

    #[inline(always)]
    fn deref(&self) -> &Shape {
        &self.shape
    }
}

fn malformed(cause: String) -> Error {
    ErrorKind::Tree.error(format!("The tree is malformed: {cause}."))
}

const NONE: u32 = u32::MAX;

impl Tree {
    /// O(nodes).
    pub fn new(edges: Edges) -> Result<Self> {
        let n_tips = edges.n_tips;
        let n_nodes = edges.child.len() + 1;
        if n_tips == 0 || n_nodes <= n_tips || edges.parent.len() + 1 != n_nodes {
            return Err(malformed(format!("{} edges cannot join {n_tips} tips", n_nodes - 1)));
        }
        if edges.length.len() != edges.child.len() {
            return Err(malformed("it does not have one length for each edge".into()));
        }
        let n_inner = n_nodes - n_tips;
        let above = parents_by_number(edges)?;
        let mut position = inner_preorder(&above, n_tips)?;

        let mut first_tip = vec![Node(0); n_inner + 1];
        for &parent in &above[..n_tips] {
            first_tip[position[parent as usize]].0 += 1;
        }
        let mut running = n_inner as u32;
        for slot in &mut first_tip {
            running += slot.0;
            slot.0 = running;
        }
        for tip in (0..n_tips).rev() {
            let slot = &mut first_tip[position[above[tip] as usize]];
            slot.0 -= 1;
            position[tip] = *slot;
        }

        let mut parent = vec![Node::ROOT; n_nodes];
        let mut length = vec![0.0; n_nodes];
        let mut ape = vec![ApeNode(n_tips as u32 + 1); n_nodes];
        for ((&from, &to), &edge_length) in edges.parent.iter().zip(edges.child).zip(edges.length) {
            let node = position[to as usize - 1];
            parent[node] = position[from as usize - 1];
            length[node] = edge_length;
            ape[node] = ApeNode(to as u32);
        }
        let tree = Self { shape: Shape::new(parent, n_inner), length, ape, position, first_tip };
        if let Some(node) = tree.inner().find(|&node| tree.tips_below(node).is_empty()) {
            return Err(malformed(format!("internal node {} leads to no tip", tree.ape[node])));
        }
        Ok(tree)
    }

    #[inline]
    pub fn node(&self, number: ApeNode) -> Node {
        self.position[number.index()]
    }

    /// The position of a node number that has not been checked.
    pub fn find(&self, number: i32) -> Result<Node> {
        let index = usize::try_from(i64::from(number) - 1).ok();
        let node = index.and_then(|index| self.position.get(index));
        node.copied().ok_or_else(|| Error::damaged("list of nodes"))
    }

    /// Positions of all nodes, in ape's order.
    pub fn by_number(&self) -> &[Node] {
        &self.position
    }

    /// Positions of the tips, in ape's order.
    pub fn tips_by_number(&self) -> &[Node] {
        &self.position[..self.n_tips()]
    }

    /// Positions of the internal nodes, in ape's order.
    pub fn inner_by_number(&self) -> &[Node] {
        &self.position[self.n_tips()..]
    }

    /// The tips whose parents lie in a range of internal nodes.
    pub fn tips_of(&self, inner: Range<usize>) -> Range<usize> {
        self.first_tip[inner.start].index()..self.first_tip[inner.end].index()
    }

    pub fn tip_children(&self, node: Node) -> impl Iterator<Item = Node> + use<> {
        Node::range(self.tips_of(node.index()..node.index() + 1))
    }

    pub fn tips_below(&self, node: Node) -> Range<usize> {
        self.tips_of(self.clade(node))
    }

    pub fn total_length(&self) -> f64 {
        self.length.iter().sum()
    }

    pub fn mean_length(&self) -> f64 {
        self.total_length() / (self.n_nodes() - 1) as f64
    }
}

/// Each node's parent, both as ape's number less one.
fn parents_by_number(edges: Edges) -> Result<Vec<u32>> {
    let n_nodes = edges.child.len() + 1;
    let mut above = vec![NONE; n_nodes];
    for ((&from, &to), &length) in edges.parent.iter().zip(edges.child).zip(edges.length) {
        if let Some(number) = [from, to].into_iter().find(|&n| n < 1 || n as usize > n_nodes) {
            return Err(malformed(format!("an edge names node {number}, outside 1 to {n_nodes}")));
        }
        if from as usize <= edges.n_tips {
            return Err(malformed(format!("tip {from} has a child")));
        }
        if to as usize == edges.n_tips + 1 {
            return Err(malformed(format!(
                "the root, node {to}, has a parent: there is a cycle, or the root is misnumbered"
            )));
        }
        if !(0.0..f64::INFINITY).contains(&length) {
            return Err(malformed(format!("the branch above node {to} has length {length}")));
        }
        if std::mem::replace(&mut above[to as usize - 1], from as u32 - 1) != NONE {
            return Err(malformed(format!("node {to} has two parents")));
        }
    }
    Ok(above)
}

/// Preorder positions by ape's number less one; those of the tips are left unset.
fn inner_preorder(above: &[u32], n_tips: usize) -> Result<Vec<Node>> {
    let n_inner = above.len() - n_tips;
    let parent_of = |inner: usize| above[n_tips + inner] as usize - n_tips;
    let mut first_child = vec![NONE; n_inner];
    let mut next_sibling = vec![NONE; n_inner];
    for inner in (1..n_inner).rev() {
        next_sibling[inner] = std::mem::replace(&mut first_child[parent_of(inner)], inner as u32);
    }
    let mut position = vec![Node(NONE); above.len()];
    let mut waiting = vec![0];
    let mut visited = 0;
    while let Some(inner) = waiting.pop() {
        position[n_tips + inner] = Node(visited);
        visited += 1;
        let next = [next_sibling[inner], first_child[inner]];
        waiting.extend(next.into_iter().filter(|&n| n != NONE).map(|n| n as usize));
    }
    match (n_tips..above.len()).find(|&number| position[number].0 == NONE) {
        Some(lost) => Err(malformed(format!(
            "node {} does not descend from the root: the edges form a cycle",
            lost + 1
        ))),
        None => Ok(position),
    }
}
