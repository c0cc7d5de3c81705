//! Lists of very many short vectors.
//!
//! extendr would enter each element in its table of protected values, which costs more than making
//! it. Here the list protects an element from the moment that it exists.

use crate::output::Element;
use extendr_api::prelude::*;
use extendr_ffi::{
    R_NamesSymbol, Rf_allocVector, Rf_setAttrib, SET_STRING_ELT, SET_VECTOR_ELT, SEXP, SEXPTYPE,
    STRING_ELT, VECTOR_ELT,
};

/// Only for R's own thread.
pub struct Pieces {
    list: Robj,
    length: usize,
}

impl Pieces {
    pub fn new(length: usize) -> Self {
        Self { list: Robj::alloc_vector(SEXPTYPE::VECSXP, length), length }
    }

    pub fn of<'a, T: Element + 'a>(parts: impl ExactSizeIterator<Item = &'a [T]>) -> Self {
        let mut pieces = Self::new(parts.len());
        parts.enumerate().for_each(|(at, values)| pieces.put(at, values));
        pieces
    }

    fn get(&self, at: usize) -> SEXP {
        assert!(at < self.length);
        // SAFETY: the list is protected, and has this element.
        unsafe { VECTOR_ELT(self.list.get(), at as isize) }
    }

    fn set(&mut self, at: usize, value: SEXP) -> SEXP {
        assert!(at < self.length);
        // SAFETY: as in `get`, and nothing is allocated between making a value and this.
        unsafe { SET_VECTOR_ELT(self.list.get(), at as isize, value) };
        value
    }

    pub fn put<T: Element>(&mut self, at: usize, values: &[T]) {
        // SAFETY: the new vector has the type and the length of `values`.
        unsafe {
            let vector = self.set(at, Rf_allocVector(T::TYPE, values.len() as isize));
            if !values.is_empty() {
                T::START(vector).copy_from_nonoverlapping(values.as_ptr(), values.len());
            }
        }
    }

    /// Text from `labels`, which is a character vector, at places that count from zero.
    pub fn put_labels(
        &mut self,
        at: usize,
        labels: &Strings,
        places: impl ExactSizeIterator<Item = usize>,
    ) {
        let (n_labels, length) = (labels.len(), places.len());
        // SAFETY: both vectors hold text, and both indices are checked.
        unsafe {
            let vector = self.set(at, Rf_allocVector(SEXPTYPE::STRSXP, length as isize));
            for (i, place) in (0..length as isize).zip(places) {
                assert!(place < n_labels);
                SET_STRING_ELT(vector, i, STRING_ELT(labels.get(), place as isize));
            }
        }
    }

    /// Makes an element the very one that `other` has there.
    pub fn share(&mut self, at: usize, other: &Self) {
        self.set(at, other.get(at));
    }

    /// Names the values of an element by an element of `names`, which must be as long.
    pub fn name(&mut self, at: usize, names: &Self, place: usize) {
        // SAFETY: both are protected by their lists.
        unsafe { Rf_setAttrib(self.get(at), R_NamesSymbol, names.get(place)) };
    }
}

impl From<Pieces> for Robj {
    fn from(pieces: Pieces) -> Self {
        pieces.list
    }
}
