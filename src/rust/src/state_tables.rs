//! Stored histories as the dense tables that R gives out.

use crate::fields::Fields;
use crate::fitted::{Stored, TraitFields};
use crate::histories::with_set;
use crate::lists::Pieces;
use crate::output::filled;
use crate::session::{Session, respond};
use extendr_api::prelude::*;
use jointasr_core::error::intact;
use jointasr_core::histories::{HistorySet, TipStates, Unpacker};
use jointasr_core::model::State;
use jointasr_core::{Job, Result};

/// A table of histories by columns, on its way to R.
struct Table<'a> {
    values: &'a mut [i32],
    /// The number that is shown for each state.
    shown: &'a [i32],
    by_history: bool,
}

impl Table<'_> {
    /// Every history has the `usual` states, but for the columns that `differ` sets.
    fn write(
        self,
        (set, job): (&HistorySet, &Job),
        usual: &[State],
        mut differ: impl FnMut(&Unpacker, &mut dyn FnMut(usize, State)),
    ) -> Result<()> {
        let Self { values, shown, by_history } = self;
        let (n, width) = (set.len(), usual.len());
        intact(values.len() == n * width && shown.len() == set.n_states, "view")?;
        let usual: Vec<i32> = usual.iter().map(|state| shown[state.index()]).collect();
        if by_history {
            values.chunks_mut(width.max(1)).for_each(|row| row.copy_from_slice(&usual));
        } else {
            values.chunks_mut(n.max(1)).zip(usual).for_each(|(column, number)| column.fill(number));
        }
        let (steps, mut history) = (if by_history { (width, 1) } else { (1, n) }, set.unpacker());
        for row in 0..n {
            job.check()?;
            history.load(row)?;
            differ(&history, &mut |column, state| {
                values[row * steps.0 + column * steps.1] = shown[state.index()]
            });
        }
        Ok(())
    }
}

/// One vector, or `as_list` one for each history or column.
fn table_to_r(
    (input, session): (&Fields, &Session),
    width: usize,
    write: impl FnOnce(Table) -> Result<()>,
) -> Result<Robj> {
    let n = input.list("histories")?.length("ends");
    let (shown, by_history) = (input.integers("shown")?, input.flag("by_history")?);
    session.reserve(8.0 * n as f64 * width as f64, "The table of histories")?;
    if !input.flag("as_list")? {
        let (vector, outcome) =
            filled(n * width, |values| write(Table { values, shown, by_history }));
        return outcome.map(|()| vector);
    }
    let mut values = vec![0; n * width];
    write(Table { values: &mut values, shown, by_history })?;
    Ok(Pieces::of(values.chunks(if by_history { width } else { n }.max(1))).into())
}

/// The states of the internal `nodes`.
#[extendr]
fn rs_node_states(input: Robj) -> Robj {
    respond(input, |input, session| {
        let numbers = input.integers("nodes")?;
        table_to_r((input, session), numbers.len(), |table| {
            with_set(input, session, |tree, set, job| {
                let (mut column_of, mut usual) = (vec![None; tree.n_inner()], Vec::new());
                for &number in numbers {
                    let node = tree.find(number)?;
                    intact(!tree.is_tip(node) && column_of[node].is_none(), "list of nodes")?;
                    column_of[node] = Some(usual.len());
                    usual.push(set.reference[node.index()]);
                }
                table.write((set, job), &usual, |history, put| {
                    for &(node, state) in &history.differences {
                        column_of[node].inspect(|&column| put(column, state));
                    }
                })
            })
        })
    })
}

#[extendr]
fn rs_tip_states(input: Robj) -> Robj {
    respond(input, |input, session| {
        let histories = input.list("histories")?;
        let fields = TraitFields::new(&histories)?;
        let (data, stored) = (fields.read()?, Stored::read(&histories)?);
        table_to_r((input, session), data.edges.n_tips, |table| {
            session.run(|job| {
                data.with_process(job, |process, evidence, _| {
                    let (tree, mut tips) =
                        (process.layout.tree, TipStates::new(process, &evidence));
                    let set = stored.set(tree, data.n_states)?;
                    let usual = |&tip| tips.most_probable(tip, &set.reference);
                    let usual: Vec<State> = tree.tips_by_number().iter().map(usual).collect();
                    table.write((&set, job), &usual, |history, put| {
                        for tip in
                            history.differences.iter().flat_map(|own| tree.tip_children(own.0))
                        {
                            put(tree.ape[tip].index(), tips.most_probable(tip, &history.states));
                        }
                    })
                })
            })
        })
    })
}

/// The columns of a table with a row for each history and node, but for its states.
#[extendr]
fn rs_long_columns(input: Robj) -> Robj {
    respond(input, |input, _| {
        let (nodes, weights) = (input.integers("nodes")?, input.numbers("weight")?);
        let (length, width) = (nodes.len() * weights.len(), nodes.len().max(1));
        let history = filled(length, |out: &mut [i32]| {
            out.chunks_mut(width).zip(1..).for_each(|(rows, number)| rows.fill(number))
        });
        let node = filled(length, |out| {
            out.chunks_mut(width).for_each(|rows| rows.copy_from_slice(nodes))
        });
        let weight = filled(length, |out| {
            out.chunks_mut(width).zip(weights).for_each(|(rows, &weight)| rows.fill(weight))
        });
        Ok(list!(history = history.0, node = node.0, weight = weight.0))
    })
}

extendr_module! {
    mod state_tables;
    fn rs_node_states;
    fn rs_tip_states;
    fn rs_long_columns;
}
