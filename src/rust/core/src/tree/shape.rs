//! Who descends from whom, with nodes in traversal order.

use super::Node;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// One for each node, tips included. The root is its own parent.
    pub parent: Vec<Node>,
    /// One for each internal node: its internal descendants are the nodes between it and this.
    pub end: Vec<Node>,
}

impl Shape {
    /// `parent` starts with `n_inner` nodes in preorder.
    pub fn new(parent: Vec<Node>, n_inner: usize) -> Self {
        let mut end: Vec<Node> = Node::range(1..n_inner + 1).collect();
        for node in Node::range(1..n_inner).rev() {
            end[parent[node]] = end[parent[node]].max(end[node]);
        }
        Self { parent, end }
    }

    #[inline(always)]
    pub fn n_inner(&self) -> usize {
        self.end.len()
    }

    #[inline(always)]
    pub fn n_nodes(&self) -> usize {
        self.parent.len()
    }

    pub fn n_tips(&self) -> usize {
        self.n_nodes() - self.n_inner()
    }

    #[inline(always)]
    pub fn is_tip(&self, node: Node) -> bool {
        node.index() >= self.n_inner()
    }

    pub fn inner(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        Node::range(0..self.n_inner())
    }

    pub fn tips(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        Node::range(self.n_inner()..self.n_nodes())
    }

    /// Every node but the root, each after its parent. An edge is named by the node below it.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        Node::range(1..self.n_nodes())
    }

    /// An internal node and its internal descendants.
    pub fn clade(&self, node: Node) -> Range<usize> {
        node.index()..self.end[node].index()
    }

    #[inline(always)]
    pub fn inner_children(&self, node: Node) -> impl Iterator<Item = Node> + '_ {
        let (mut next, end) = (Node(node.0 + 1), self.end[node]);
        std::iter::from_fn(move || {
            let child = Some(next).filter(|&child| child < end)?;
            next = self.end[child];
            Some(child)
        })
    }
}
