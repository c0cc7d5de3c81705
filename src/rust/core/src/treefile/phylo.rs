//! A parsed tree in ape's numbering.

use super::{Newick, TreeFile, TreeText};
use crate::Result;
use hashbrown::HashMap;

/// The fields of ape's `phylo`, with edges in cladewise order.
#[derive(Debug, Default, PartialEq)]
pub struct Phylo {
    pub parent: Vec<i32>,
    pub child: Vec<i32>,
    /// NaN where the file gives none.
    pub length: Vec<f64>,
    pub root_length: f64,
    pub tip_labels: Vec<String>,
    pub node_labels: Vec<String>,
}

impl Phylo {
    /// Tips are numbered as ape does: by the translate table if they match it, else as they appear.
    pub fn new(tree: &TreeText, newick: &Newick) -> Result<Self> {
        let n_tips = newick.nodes.iter().filter(|node| node.n_children == 0).count();
        let mut phylo = Self { root_length: newick.nodes[0].length, ..Self::default() };
        let mut numbers = Vec::with_capacity(newick.nodes.len());
        for node in &newick.nodes {
            let (labels, first) = match node.n_children {
                0 if node.label.is_empty() => {
                    let after = phylo.tip_labels.last().map_or("the start", String::as_str);
                    return Err(tree.error(format!("the tip after {after} has no name")));
                }
                0 => (&mut phylo.tip_labels, 0),
                _ => (&mut phylo.node_labels, n_tips),
            };
            labels.push(tree.name(node)?);
            numbers.push((first + labels.len()) as i32);
            if numbers.len() > 1 {
                phylo.parent.push(numbers[node.parent as usize]);
                phylo.child.push(numbers[numbers.len() - 1]);
                phylo.length.push(node.length);
            }
        }
        phylo.number_tips_as(&tree.source.translation);
        Ok(phylo)
    }

    fn number_tips_as(&mut self, translation: &[(Vec<u8>, Vec<u8>)]) {
        if translation.len() != self.tip_labels.len() {
            return;
        }
        let mut unused: HashMap<&[u8], usize> =
            translation.iter().enumerate().map(|(place, entry)| (&entry.1[..], place)).collect();
        let places: Option<Vec<usize>> =
            self.tip_labels.iter().map(|label| unused.remove(label.as_bytes())).collect();
        let Some(places) = places else { return };
        for child in self.child.iter_mut().filter(|child| **child as usize <= places.len()) {
            *child = places[*child as usize - 1] as i32 + 1;
        }
        let labels = std::mem::replace(&mut self.tip_labels, vec![String::new(); places.len()]);
        labels.into_iter().zip(places).for_each(|(label, place)| self.tip_labels[place] = label);
    }
}

/// The tree of a file that must hold exactly one.
pub fn read_one_tree(mut file: TreeFile) -> Result<Phylo> {
    let tree = file.next_tree()?.ok_or_else(|| file.error("it holds no tree"))?;
    let mut newick = Newick::default();
    tree.parse(&mut newick)?;
    let phylo = Phylo::new(&tree, &newick)?;
    if let Some(second) = file.next_tree()? {
        second.parse(&mut newick)?;
        return Err(file.error("it holds several trees, and one is needed"));
    }
    Ok(phylo)
}
