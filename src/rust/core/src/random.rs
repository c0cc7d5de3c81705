//! Random streams that do not depend on how work is split among threads.

use rand::{RngExt, SeedableRng};

pub type Rng = rand_pcg::Pcg64Mcg;

#[derive(Clone, Copy, Debug)]
pub struct Seed(pub u64);

impl Seed {
    /// An independent seed for part `index` of the work.
    pub fn part(self, index: usize) -> Seed {
        // The SplitMix64 finaliser: neighbouring indices give unrelated seeds.
        let mut z = self.0.wrapping_add((index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        Seed(z ^ (z >> 31))
    }

    /// The stream of draw `index`.
    pub fn stream(self, index: usize) -> Rng {
        Rng::seed_from_u64(self.part(index).0)
    }
}

/// Draws an index in proportion to `weights`, which need not sum to one. An index of weight zero
/// is drawn only if all are zero.
#[inline]
pub fn draw_index(weights: impl Iterator<Item = f64> + Clone, rng: &mut Rng) -> usize {
    let mut left = rng.random::<f64>() * weights.clone().sum::<f64>();
    let mut drawn = 0;
    for (index, weight) in weights.enumerate() {
        if weight > 0.0 && left >= 0.0 {
            drawn = index;
        }
        left -= weight;
    }
    drawn
}
