//! Typed access to the elements of an R list. Anything of the wrong type is a damaged object.

use extendr_api::prelude::*;
use jointasr_core::random::Seed;
use jointasr_core::{Error, Result};

pub struct Fields(Vec<(&'static str, Robj)>);

impl Fields {
    pub fn new(list: &Robj, name: &str) -> Result<Self> {
        Ok(Self(list.as_list().ok_or_else(|| Error::damaged(name))?.iter().collect()))
    }

    fn find(&self, name: &str) -> Option<&Robj> {
        self.0.iter().find(|field| field.0 == name && !field.1.is_null()).map(|field| &field.1)
    }

    fn typed<'a, T>(
        &'a self,
        name: &str,
        convert: impl FnOnce(&'a Robj) -> Option<T>,
    ) -> Result<T> {
        self.find(name).and_then(convert).ok_or_else(|| Error::damaged(&format!("`{name}`")))
    }

    pub fn get(&self, name: &str) -> Robj {
        self.find(name).cloned().unwrap_or_default()
    }

    /// Reads a field that may be `NULL`.
    pub fn optional<'a, T>(
        &'a self,
        name: &str,
        read: impl FnOnce(&'a Self, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.find(name).map(|_| read(self, name)).transpose()
    }

    pub fn list(&self, name: &str) -> Result<Fields> {
        Fields::new(&self.get(name), &format!("`{name}`"))
    }

    /// The elements of a list.
    pub fn items(&self, name: &str) -> Result<Vec<Robj>> {
        self.typed(name, |value| Some(value.as_list()?.values().collect()))
    }

    pub fn lists(&self, name: &str) -> Result<Vec<Fields>> {
        self.items(name)?.iter().map(|item| Fields::new(item, &format!("`{name}`"))).collect()
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.typed(name, |value| Some(value.as_str_iter()?.map(String::from).collect()))
    }

    /// Text that stays R's, to be handed back.
    pub fn labels(&self, name: &str) -> Result<Strings> {
        self.typed(name, |value| Strings::try_from(value).ok())
    }

    pub fn integers(&self, name: &str) -> Result<&[i32]> {
        self.typed(name, |value| value.as_integer_slice())
    }

    /// Integers that R counts from one and that must not pass `most`, counted from zero.
    pub fn indices(&self, name: &str, most: usize) -> Result<Vec<usize>> {
        let index = |&i: &i32| (i >= 1 && i as usize <= most).then(|| i as usize - 1);
        self.typed(name, |value| value.as_integer_slice()?.iter().map(index).collect())
    }

    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        self.typed(name, |value| value.as_real_slice())
    }

    /// A list of numeric vectors.
    pub fn number_lists(&self, name: &str) -> Result<Vec<Vec<f64>>> {
        self.typed(name, |value| {
            value.as_list()?.values().map(|item| item.as_real_vector()).collect()
        })
    }

    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        self.typed(name, |value| value.as_raw_slice())
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.typed(name, |value| value.as_real().or(value.as_integer().map(f64::from)))
    }

    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.number(name)? as usize)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.typed(name, |value| value.as_bool())
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        self.typed(name, |value| value.as_str())
    }

    pub fn length(&self, name: &str) -> usize {
        self.find(name).map_or(0, |value| value.len())
    }

    pub fn seed(&self) -> Result<Seed> {
        Ok(Seed(self.number("seed")? as u64))
    }
}
