//! What is learnt about a column while it is encoded.

use skep_types::Value;

const SKETCH_BITS: u32 = 11;
pub(crate) const SKETCH_REGISTERS: usize = 1 << SKETCH_BITS;

/// Exact for the file that the column came from, apart from the sketch.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Facts {
    pub rows: usize,
    pub nulls: usize,
    /// The least and greatest value. Nested columns and columns of NULLs have none.
    pub range: Option<(Value, Value)>,
    /// No NULLs, and no value is less than the one before it.
    pub sorted: bool,
    pub distinct: Sketch,
}

/// A HyperLogLog count of distinct values.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Sketch {
    registers: Vec<u8>,
}

impl Default for Sketch {
    fn default() -> Self {
        Self { registers: vec![0; SKETCH_REGISTERS] }
    }
}

impl Sketch {
    #[inline]
    pub(crate) fn add(&mut self, hash: u64) {
        let register = &mut self.registers[(hash >> (64 - SKETCH_BITS)) as usize];
        *register = (*register).max((hash << SKETCH_BITS | 1 << (SKETCH_BITS - 1)).leading_zeros() as u8 + 1);
    }

    pub fn merge(&mut self, other: &Self) {
        for (mine, theirs) in self.registers.iter_mut().zip(&other.registers) {
            *mine = (*mine).max(*theirs);
        }
    }

    pub fn estimate(&self) -> f64 {
        let count = SKETCH_REGISTERS as f64;
        let inverse_power = |rank: u8| f64::from_bits((1023 - u64::from(rank)) << 52);
        let raw = 0.7213 / (1.0 + 1.079 / count) * count * count
            / self.registers.iter().map(|&rank| inverse_power(rank)).sum::<f64>();
        let empty = self.registers.iter().filter(|&&rank| rank == 0).count();
        if raw <= 2.5 * count && empty > 0 { count * (count / empty as f64).ln() } else { raw }
    }
}
