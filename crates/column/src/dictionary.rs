//! Distinct strings in order, so that their codes compare as they do.

use arrow_array::{Array, LargeBinaryArray};
use indexmap::IndexSet;
use rayon::prelude::*;

#[derive(Debug)]
pub struct Dictionary {
    pub(crate) values: LargeBinaryArray,
}

/// Collects strings and gives each a provisional code, in order of arrival.
#[derive(Default)]
pub(crate) struct Interner<'a> {
    seen: IndexSet<&'a [u8], foldhash::fast::RandomState>,
}

impl<'a> Interner<'a> {
    #[inline]
    pub(crate) fn code(&mut self, string: &'a [u8]) -> u32 {
        self.seen.insert_full(string).0 as u32
    }

    /// The dictionary, and the final code of each provisional one.
    pub(crate) fn finish(self) -> (Dictionary, Vec<u32>) {
        let mut order: Vec<(&[u8], u32)> = self.seen.into_iter().zip(0..).collect();
        order.par_sort_unstable();
        let mut codes = vec![0; order.len()];
        for (code, &(_, provisional)) in order.iter().enumerate() {
            codes[provisional as usize] = code as u32;
        }
        (Dictionary { values: LargeBinaryArray::from_iter_values(order.iter().map(|(string, _)| string)) }, codes)
    }
}

impl Dictionary {
    /// A dictionary of these strings, and the code of each.
    pub fn of<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> (Self, Vec<u32>) {
        let mut interner = Interner::default();
        let mut codes: Vec<u32> = strings.into_iter().map(|string| interner.code(string)).collect();
        let (dictionary, finals) = interner.finish();
        codes.iter_mut().for_each(|code| *code = finals[*code as usize]);
        (dictionary, codes)
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub fn get(&self, code: usize) -> &[u8] {
        self.values.value(code)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|code| self.get(code))
    }

    /// Where each string starts in `bytes`, and where the last one ends.
    pub fn offsets(&self) -> &[i64] {
        self.values.value_offsets()
    }

    pub fn bytes(&self) -> &[u8] {
        self.values.value_data()
    }

    /// The string's code, or else the code of the first greater string.
    pub fn search(&self, string: &[u8]) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            match self.get(middle).cmp(string) {
                std::cmp::Ordering::Equal => return Ok(middle),
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}
