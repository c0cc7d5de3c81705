//! A clade as the wrapping sum of random 128-bit keys of its taxa, so that a complement is a
//! subtraction.

use crate::random::Seed;
use hashbrown::hash_table::{Entry, HashTable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(pub u64, pub u64);

impl Key {
    #[inline]
    pub fn of_taxon(taxon: usize) -> Self {
        Self(Seed(1).part(taxon).0, Seed(2).part(taxon).0)
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0), self.1.wrapping_add(other.1))
    }

    #[inline(always)]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0), self.1.wrapping_sub(other.1))
    }
}

/// Numbers keys in the order that they are added.
#[derive(Default)]
pub struct KeyIndex {
    pub keys: Vec<Key>,
    table: HashTable<u32>,
}

impl KeyIndex {
    /// The keys must differ.
    pub fn new(keys: Vec<Key>) -> Self {
        let mut table = HashTable::with_capacity(keys.len());
        for (number, key) in (0..).zip(&keys) {
            table.insert_unique(key.0, number, |&number| keys[number as usize].0);
        }
        Self { keys, table }
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<u32> {
        self.table.find(key.0, |&number| self.keys[number as usize] == key).copied()
    }

    #[inline]
    pub fn add(&mut self, key: Key) -> u32 {
        let keys = &mut self.keys;
        match self.table.entry(
            key.0,
            |&number| keys[number as usize] == key,
            |&number| keys[number as usize].0,
        ) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                keys.push(key);
                *entry.insert(keys.len() as u32 - 1).get()
            }
        }
    }
}

/// A Bloom filter that reads one word: small enough to stay in cache, where the index does not.
pub struct KeyFilter {
    words: Vec<u64>,
    shift: u32,
}

impl KeyFilter {
    pub fn new(keys: &[Key]) -> Self {
        let n_words = (keys.len() / 6).max(2).next_power_of_two();
        let mut filter = Self { words: vec![0; n_words], shift: 64 - n_words.ilog2() };
        keys.iter()
            .for_each(|key| filter.words[(key.1 >> filter.shift) as usize] |= Self::bits(key.1));
        filter
    }

    #[inline(always)]
    fn bits(half: u64) -> u64 {
        1 << (half & 63) | 1 << (half >> 6 & 63) | 1 << (half >> 12 & 63)
    }

    /// Takes the second half of a key.
    #[inline(always)]
    pub fn may_hold(&self, half: u64) -> bool {
        Self::bits(half) & !self.words[(half >> self.shift) as usize] == 0
    }
}
