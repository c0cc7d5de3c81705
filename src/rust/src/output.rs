//! Results in R's layout: ape's node order, matrices by column, and counts from one.

use crate::memory::prefer_huge_pages;
use extendr_api::prelude::*;
use extendr_ffi::{INTEGER, REAL, SEXP, SEXPTYPE};
use jointasr_core::Result;
use jointasr_core::credible::CredibleLevel;
use jointasr_core::model::State;
use jointasr_core::tree::{Node, Tree};

/// Transposes a table with `width` values for each row, taking the rows in the given order.
pub fn by_column<T: Copy + Default>(
    table: &[T],
    width: usize,
    rows: impl Iterator<Item = usize>,
) -> Vec<T> {
    // This many rows stay in cache while their columns are written.
    const TILE: usize = 64;
    let starts: Vec<usize> = rows.map(|row| row * width).collect();
    let mut columns = vec![T::default(); starts.len() * width];
    for (tile, own) in starts.chunks(TILE).enumerate() {
        for (column, out) in columns.chunks_exact_mut(starts.len()).enumerate() {
            out[tile * TILE..].iter_mut().zip(own).for_each(|(out, at)| *out = table[at + column]);
        }
    }
    columns
}

/// A table with a row for each internal node, as a matrix in ape's order.
pub fn node_matrix(tree: &Tree, table: &[f64]) -> Vec<f64> {
    by_column(
        table,
        table.len() / tree.n_inner(),
        tree.inner_by_number().iter().map(|node| node.index()),
    )
}

pub fn state_number(state: State) -> i32 {
    i32::from(state.0) + 1
}

pub fn history_numbers(tree: &Tree, states: &[State]) -> Vec<i32> {
    tree.inner_by_number().iter().map(|&node| state_number(states[node])).collect()
}

pub fn node_numbers(tree: &Tree, nodes: impl IntoIterator<Item = Node>) -> Vec<i32> {
    nodes.into_iter().map(|node| tree.ape[node].0 as i32).collect()
}

/// An element of R's plain vectors.
pub trait Element: Copy {
    const TYPE: SEXPTYPE;
    /// Gives the first element of a vector of this type.
    const START: unsafe extern "C" fn(SEXP) -> *mut Self;
}

impl Element for f64 {
    const TYPE: SEXPTYPE = SEXPTYPE::REALSXP;
    const START: unsafe extern "C" fn(SEXP) -> *mut Self = REAL;
}

impl Element for i32 {
    const TYPE: SEXPTYPE = SEXPTYPE::INTSXP;
    const START: unsafe extern "C" fn(SEXP) -> *mut Self = INTEGER;
}

/// A vector of R's, which `fill` must write in full, and what `fill` returns.
pub fn filled<T: Element, R>(length: usize, fill: impl FnOnce(&mut [T]) -> R) -> (Robj, R) {
    let vector = Robj::alloc_vector(T::TYPE, length);
    let values = match length {
        0 => &mut [],
        // SAFETY: the vector is new, protected, and of this type and length.
        _ => unsafe { std::slice::from_raw_parts_mut(T::START(vector.get()), length) },
    };
    prefer_huge_pages(values.as_mut_ptr().cast(), size_of_val(values));
    let outcome = fill(values);
    (vector, outcome)
}

/// Copies in one move; extendr's own conversion goes element by element.
pub fn numbers(values: &[f64]) -> Robj {
    filled(values.len(), |out| out.copy_from_slice(values)).0
}

pub fn numbers_of(values: impl IntoIterator<Item = f64>) -> Robj {
    numbers(&values.into_iter().collect::<Vec<_>>())
}

pub fn integers(values: &[i32]) -> Robj {
    filled(values.len(), |out| out.copy_from_slice(values)).0
}

pub fn counts(values: impl IntoIterator<Item = usize>) -> Robj {
    integers(&values.into_iter().map(|value| value as i32).collect::<Vec<_>>())
}

/// R's strings cannot hold a zero byte.
pub fn texts<'a>(values: impl ExactSizeIterator<Item = &'a String>) -> Robj {
    Strings::from_values(values.map(|text| text.replace('\0', ""))).into()
}

/// A `dist` among `n` things. `fill` writes straight into R's memory, and the attributes are set
/// here because R would copy the values to set them.
pub fn dist(n: usize, fill: impl FnOnce(&mut [f64]) -> Result<()>) -> Result<Robj> {
    let (mut out, outcome) = filled(n * n.saturating_sub(1) / 2, fill);
    outcome?;
    for (name, value) in
        [("Size", r!(n as i32)), ("Diag", r!(false)), ("Upper", r!(false)), ("class", r!("dist"))]
    {
        out.set_attrib(name, value).expect("a valid attribute");
    }
    Ok(out)
}

pub fn credible_levels_to_r(levels: &[CredibleLevel]) -> List {
    let (level, error): (Vec<_>, Vec<_>) =
        levels.iter().map(|own| (own.level, own.standard_error)).unzip();
    list!(level = numbers(&level), standard_error = numbers(&error))
}
