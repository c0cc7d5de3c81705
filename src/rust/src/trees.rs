//! Reading and laying out trees.

use crate::fitted::edges;
use crate::output::{integers, numbers, texts};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::tree::{Drawing, Tree};
use jointasr_core::treefile::{TreeFile, read_one_tree};

#[extendr]
fn rs_read_tree(input: Robj) -> Robj {
    respond(input, |input, session| {
        let path = input.text("path")?;
        let phylo = session.run(|_| read_one_tree(TreeFile::open(path.as_ref())?))?;
        Ok(list!(
            edge = integers(&[phylo.parent, phylo.child].concat()),
            length = numbers(&phylo.length),
            root_length = phylo.root_length,
            tip_labels = texts(phylo.tip_labels.iter()),
            node_labels = texts(phylo.node_labels.iter())
        ))
    })
}

/// Coordinates and the span of tips of every node, in ape's order.
#[extendr]
fn rs_draw_tree(input: Robj) -> Robj {
    respond(input, |input, session| {
        let phy = input.list("phy")?;
        let edges = edges(&phy)?;
        let drawing = session.run(|_| Ok(Drawing::new(&Tree::new(edges)?)))?;
        Ok(list!(
            x = numbers(&drawing.x),
            y = numbers(&drawing.y),
            first_row = integers(&drawing.first_row),
            n_tips = integers(&drawing.n_tips),
            level = integers(&drawing.level),
            height = integers(&drawing.height)
        ))
    })
}

extendr_module! {
    mod trees;
    fn rs_read_tree;
    fn rs_draw_tree;
}
