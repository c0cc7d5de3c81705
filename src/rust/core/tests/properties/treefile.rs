use jointasr_core::Result;
use jointasr_core::random::Seed;
use jointasr_core::tree::{Edges, Tree};
use jointasr_core::treefile::{Phylo, TreeFile, read_one_tree};
use rand::RngExt;
use std::io::Cursor;

fn read(text: impl Into<Vec<u8>>) -> Result<Phylo> {
    read_one_tree(TreeFile::from_reader("test", Cursor::new(text.into()))?)
}

const NEXUS: &str = "#NEXUS\r\n[a comment; with a semicolon]\r\nbegin trees;\r\ntranslate 1 c, 2 'it''s; b', 3 a;\r\n\
    tree one [&lnP=-1,x[1]=2] = [&R] ((3[&r={1,2}]:1,2:[&h=\"x\"]2)90:0.5,1:3e0):0;\r\nend;";

#[test]
fn trees_come_in_apes_numbering() {
    let newick =
        read("\u{feff}((a:1, 'it''s; b' : 2)90:0.5,\r\n[note]Cote d'Ivoire:3);\n").unwrap();
    assert_eq!(newick.tip_labels, ["a", "it's; b", "Cote d'Ivoire"]);
    assert_eq!((&newick.parent[..], &newick.child[..]), (&[4, 5, 5, 4][..], &[5, 1, 2, 3][..]));
    assert_eq!((&newick.length[..], &newick.node_labels[1][..]), (&[0.5, 1.0, 2.0, 3.0][..], "90"));
    let nexus = read(NEXUS).unwrap();
    assert_eq!(nexus.tip_labels, ["c", "it's; b", "a"]);
    assert_eq!((nexus.child, nexus.length), (vec![5, 3, 2, 1], newick.length));
}

#[test]
fn faults_are_named() {
    for (text, cause) in [
        ("", "no tree"),
        ("tip,state\na,1", "outside all parentheses"),
        ("((a:1,b:1):1,\nc:1;", "line 2, tree 1: a parenthesis is never closed"),
        ("(a:1,b:x1);", "\"x1\" is not a number"),
        ("(a:1,'b:1);", "quote is never closed"),
        ("(a:1,b:1)(c:1,d:1);", "missing before `(`"),
        ("(a:1,:1);", "after a has no name"),
        ("(a,b);(a,b);", "several trees"),
        ("(\0a\0", "UTF-8"),
    ] {
        let message = read(text).unwrap_err().message;
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn a_deep_ladder_needs_no_recursion() {
    let n = 300_000;
    let phylo = read(format!("{}a:1{};", "(".repeat(n), ",b:1):1".repeat(n))).unwrap();
    let edges =
        Edges { parent: &phylo.parent, child: &phylo.child, length: &phylo.length, n_tips: n + 1 };
    assert_eq!(Tree::new(edges).unwrap().n_inner(), n);
}

/// A few random edits, of bytes that mean something in a tree file.
pub fn mangle(text: &str, seed: usize) -> Vec<u8> {
    const BYTES: &[u8] = b"(),:;[]'\"&={}# \t\n1ae-.\xff";
    let (rng, mut bytes) = (&mut Seed(9).stream(seed), text.as_bytes().to_vec());
    for _ in 0..rng.random_range(1..5) {
        let (at, byte) =
            (rng.random_range(0..=bytes.len()), BYTES[rng.random_range(0..BYTES.len())]);
        match rng.random_range(0..8) {
            0 => bytes.truncate(at),
            1..4 if at < bytes.len() => drop(bytes.remove(at)),
            _ => bytes.insert(at, byte),
        }
    }
    bytes
}

#[test]
fn mangled_files_give_a_tree_or_an_error() {
    let mut n_read = 0;
    for seed in 0..20_000 {
        if let Ok(phylo) = read(mangle([NEXUS, "((a:1,b:2)x:3,'c d':4);"][seed % 2], seed)) {
            let (length, n_tips) = (&vec![1.0; phylo.child.len()], phylo.tip_labels.len());
            Tree::new(Edges { parent: &phylo.parent, child: &phylo.child, length, n_tips })
                .unwrap();
            n_read += 1;
        }
    }
    assert!(n_read > 1000);
}
