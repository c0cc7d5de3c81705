//! Where the nodes of a tree lie when it is drawn with its root on the left.

use super::{Node, Tree};

/// Each vector is in ape's node order.
pub struct Drawing {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// The tips of a clade take `n_tips` rows from `first_row` on. Rows count from one.
    pub first_row: Vec<i32>,
    pub n_tips: Vec<i32>,
    /// The number of edges up to the root.
    pub level: Vec<i32>,
    /// The most edges down to a tip.
    pub height: Vec<i32>,
}

impl Drawing {
    /// Children are stacked by their lowest tip number, which for a tree read from a file is ape's
    /// order.
    pub fn new(tree: &Tree) -> Self {
        let n = tree.n_nodes();
        let own = |node: Node| tree.ape[node].index();
        let above = |node: Node| own(tree.parent[node]);
        let mut drawing = Self {
            x: vec![0.0; n],
            y: vec![0.0; n],
            first_row: vec![1; n],
            n_tips: vec![1; n],
            level: vec![0; n],
            height: vec![0; n],
        };
        tree.inner()
            .for_each(|node| drawing.n_tips[own(node)] = tree.tips_below(node).len() as i32);

        // Climbing from each tip in turn reaches the children of a node in their order.
        let mut rows_taken = vec![0; n];
        let mut offset = vec![-1; n];
        offset[tree.n_tips()] = 0;
        for &tip in tree.tips_by_number() {
            let mut node = tip;
            while offset[own(node)] < 0 {
                offset[own(node)] = rows_taken[above(node)];
                rows_taken[above(node)] += drawing.n_tips[own(node)];
                node = tree.parent[node];
            }
        }
        for node in tree.edges() {
            drawing.x[own(node)] = drawing.x[above(node)] + tree.length[node];
            drawing.first_row[own(node)] = drawing.first_row[above(node)] + offset[own(node)];
            drawing.level[own(node)] = drawing.level[above(node)] + 1;
        }
        tree.tips().for_each(|tip| drawing.y[own(tip)] = drawing.first_row[own(tip)].into());
        for node in tree.edges().rev() {
            let height = drawing.height[own(node)] + 1;
            drawing.height[above(node)] = drawing.height[above(node)].max(height);
            let (first, after) = (offset[own(node)], offset[own(node)] + drawing.n_tips[own(node)]);
            let outer_ends = u8::from(first == 0) + u8::from(after == drawing.n_tips[above(node)]);
            drawing.y[above(node)] += 0.5 * f64::from(outer_ends) * drawing.y[own(node)];
        }
        drawing
    }
}
