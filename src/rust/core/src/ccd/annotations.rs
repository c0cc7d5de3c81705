//! Values that the nodes of sampled trees carry, as columns of numbers.

use super::NONE;
use crate::treefile::{Newick, Value, annotation_values};
use hashbrown::HashMap;

/// More kinds of value than this are not kept.
const MOST_COLUMNS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub key: Vec<u8>,
    /// The place in a vector, from one; or zero.
    pub component: usize,
    /// The values of a column of text are places among these. Empty for numbers.
    pub levels: Vec<Vec<u8>>,
    places: HashMap<Vec<u8>, usize>,
}

impl Column {
    fn place_of(&mut self, text: &[u8]) -> f64 {
        let levels = &mut self.levels;
        let add = || {
            levels.push(text.to_vec());
            levels.len() - 1
        };
        *self.places.entry_ref(text).or_insert_with(add) as f64
    }
}

fn find_or_add(
    columns: &mut Vec<Column>,
    key: &[u8],
    component: usize,
    is_text: bool,
) -> Option<usize> {
    let same = |column: &Column| {
        column.component == component && column.key == key && column.levels.is_empty() != is_text
    };
    columns.iter().position(same).or_else(|| {
        (columns.len() < MOST_COLUMNS).then(|| {
            columns.push(Column { key: key.to_vec(), component, ..Column::default() });
            columns.len() - 1
        })
    })
}

/// The annotations of one tree. Each column has a value, or NaN, for each slot.
#[derive(Default)]
pub struct Annotations {
    columns: Vec<Column>,
    values: Vec<Vec<f64>>,
}

impl Annotations {
    /// `slots_of` gives the slots that a node of the text fills, or [`NONE`].
    pub fn parse(
        text: &[u8],
        newick: &Newick,
        n_slots: usize,
        slots_of: impl Fn(u32) -> [u32; 2],
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Self {
        let mut own = Self::default();
        for (node, range) in &newick.annotations {
            annotation_values(&text[range.clone()], |key, component, value| {
                let is_text = matches!(value, Value::Text(_));
                let Some(at) = wanted(key)
                    .then(|| find_or_add(&mut own.columns, key, component, is_text))
                    .flatten()
                else {
                    return;
                };
                own.values.resize_with(own.columns.len(), || vec![f64::NAN; n_slots]);
                let number = match value {
                    Value::Number(number) => number,
                    Value::Text(text) => own.columns[at].place_of(&text),
                };
                slots_of(*node)
                    .into_iter()
                    .filter(|&slot| slot != NONE)
                    .for_each(|slot| own.values[at][slot as usize] = number);
            });
        }
        own
    }

    /// Appends the values to those of earlier trees, which fill `n_before` slots.
    pub fn append_to(self, columns: &mut Vec<Column>, values: &mut Vec<Vec<f64>>, n_before: usize) {
        for (own, numbers) in self.columns.into_iter().zip(self.values) {
            let Some(at) = find_or_add(columns, &own.key, own.component, !own.levels.is_empty())
            else {
                continue;
            };
            let places: Vec<f64> =
                own.levels.iter().map(|level| columns[at].place_of(level)).collect();
            values.resize(columns.len().max(values.len()), Vec::new());
            values[at].resize(n_before, f64::NAN);
            values[at].extend(
                numbers
                    .iter()
                    .map(|&x| if places.is_empty() || x.is_nan() { x } else { places[x as usize] }),
            );
        }
    }
}
