//! Results in R's layout: ape's node order, matrices by column, and counts from one.

use extendr_api::prelude::*;
use extendr_ffi::SEXPTYPE;
use jointasr_core::Result;
use jointasr_core::credible::CredibleLevel;
use jointasr_core::model::State;
use jointasr_core::tree::{Node, Tree};

/// Transposes a table with `width` values for each row, taking the rows in the given order.
pub fn by_column<T: Copy>(
    table: &[T],
    width: usize,
    rows: impl Iterator<Item = usize> + Clone,
) -> Vec<T> {
    let mut columns = Vec::with_capacity(table.len());
    (0..width)
        .for_each(|column| columns.extend(rows.clone().map(|row| table[row * width + column])));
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

/// Copies in one move; extendr's own conversion goes element by element.
pub fn numbers(values: &[f64]) -> Robj {
    let mut out = Robj::alloc_vector(SEXPTYPE::REALSXP, values.len());
    out.as_real_slice_mut().expect("a numeric vector").copy_from_slice(values);
    out
}

pub fn integers(values: &[i32]) -> Robj {
    let mut out = Robj::alloc_vector(SEXPTYPE::INTSXP, values.len());
    out.as_integer_slice_mut().expect("an integer vector").copy_from_slice(values);
    out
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
    let mut out = Robj::alloc_vector(SEXPTYPE::REALSXP, n * n.saturating_sub(1) / 2);
    fill(out.as_real_slice_mut().expect("a numeric vector"))?;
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
