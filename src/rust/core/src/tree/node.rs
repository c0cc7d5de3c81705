//! The two ways to number a node.

use std::fmt;
use std::ops::{Index, IndexMut, Range};

/// A position in traversal order: internal nodes in preorder, then tips in their parents' order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

/// ape's number for a node: tips from 1, then the root, then the other internal nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApeNode(pub u32);

impl Node {
    pub const ROOT: Node = Node(0);

    #[inline(always)]
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn range(range: Range<usize>) -> impl DoubleEndedIterator<Item = Node> + Clone {
        range.map(Node::at)
    }
}

impl ApeNode {
    /// The place in a vector that has one entry for each of ape's nodes.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize - 1
    }
}

impl fmt::Display for ApeNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! index_by_node {
    ($container:ty) => {
        impl<T> Index<Node> for $container {
            type Output = T;

            #[inline(always)]
            fn index(&self, node: Node) -> &T {
                &self[node.index()]
            }
        }

        impl<T> IndexMut<Node> for $container {
            #[inline(always)]
            fn index_mut(&mut self, node: Node) -> &mut T {
                &mut self[node.index()]
            }
        }
    };
}

index_by_node!([T]);
index_by_node!(Vec<T>);
