//! Tests over a batch of one column, compiled for each instruction set.
//!
//! While many rows remain, a byte for each row says whether it has passed. Once few do, a list of their
//! positions is cheaper.

use multiversion::multiversion;
use skep_memory::prefetch;

use crate::drive::BATCH_ROWS;

pub const CACHE_LINE: usize = 64;

/// An unsigned integer as wide as a column's values.
pub trait Lane: bytemuck::Pod + Ord {
    fn narrow(bits: u64) -> Self;
    fn widen(self) -> u64;
    fn minus(self, other: Self) -> Self;
    fn times_plus(self, factor: Self, addend: Self) -> Self;
}

macro_rules! lanes {
    ($($unsigned:ty),*) => {$(
        impl Lane for $unsigned {
            #[inline(always)]
            fn narrow(bits: u64) -> Self {
                bits as Self
            }
            #[inline(always)]
            fn widen(self) -> u64 {
                self.into()
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn times_plus(self, factor: Self, addend: Self) -> Self {
                self.wrapping_mul(factor).wrapping_add(addend)
            }
        }
    )*};
}
lanes!(u8, u16, u32, u64);

/// Sets a byte of the mask from each bit, and counts the ones.
pub fn spread_bits(words: &[u64], mask: &mut [u8]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") {
        // SAFETY: the processor has the feature.
        return unsafe { spread_bits_avx512(words, mask) };
    }
    spread_bits_portable(words, mask)
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
fn spread_bits_portable(words: &[u64], mask: &mut [u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    for (eight, &bits) in mask.as_chunks_mut().0.iter_mut().zip(bytemuck::cast_slice::<u64, u8>(words)) {
        // Each byte keeps its own bit, and the sum carries that to the top of the byte.
        let own = (u64::from(bits) * ONES) & 0x8040_2010_0804_0201;
        *eight = (((own + 0x7f * ONES) >> 7) & ONES).to_le_bytes();
    }
    words.iter().map(|word| word.count_ones() as usize).sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,popcnt")]
fn spread_bits_avx512(words: &[u64], mask: &mut [u8]) -> usize {
    use std::arch::x86_64::*;
    let spread = |(block, &word): (&mut [u8; 64], &u64)| {
        // SAFETY: the block is as long as the vector.
        unsafe { _mm512_storeu_si512(block.as_mut_ptr().cast(), _mm512_maskz_set1_epi8(word, 1)) };
        word.count_ones() as usize
    };
    mask.as_chunks_mut().0.iter_mut().zip(words).map(spread).sum()
}

/// Runs an expression with a name for the lane of some width in bytes.
macro_rules! with_lane {
    ($width:expr, $lane:ident => $body:expr) => {
        match $width {
            1 => with_lane!(@ $lane = u8, $body),
            2 => with_lane!(@ $lane = u16, $body),
            4 => with_lane!(@ $lane = u32, $body),
            _ => with_lane!(@ $lane = u64, $body),
        }
    };
    (@ $lane:ident = $type:ty, $body:expr) => {{
        type $lane = $type;
        $body
    }};
}
pub(crate) use with_lane;

/// A test of stored bits: in a range, and among or not among a few values.
#[derive(Clone, Copy, Debug)]
pub struct Simple {
    pub first: u64,
    pub span: u64,
    /// Repeats fill it up.
    pub few: Option<[u64; FEW]>,
    pub negated: bool,
}

pub const FEW: usize = 4;

impl Simple {
    #[inline(always)]
    fn for_lane<L: Lane>(self) -> (impl Fn(L) -> bool, Option<impl Fn(L) -> bool>) {
        let (first, span) = (L::narrow(self.first), L::narrow(self.span));
        let among = |few: [L; FEW]| {
            move |value: L| few.iter().fold(false, |found, &one| found | (one == value)) != self.negated
        };
        (move |value: L| value.minus(first) <= span, self.few.map(|few| among(few.map(L::narrow))))
    }
}

/// Clears the mask of a batch's rows that fail, and counts those that are left.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn narrow_mask<L: Lane>(values: &[L], test: Simple, mask: &mut [u8]) -> usize {
    match test.for_lane() {
        (in_range, None) => narrow_blocks(values, mask, in_range),
        (in_range, Some(among)) => narrow_blocks(values, mask, |value| in_range(value) & among(value)),
    }
}

/// Asks for a block's counterpart in the next batch. The processor's own look-ahead starts afresh at each page.
#[inline(always)]
pub fn prefetch_next_batch<L, const N: usize>(block: &[L; N]) {
    let next = block.as_ptr().wrapping_add(BATCH_ROWS).cast::<u8>();
    (0..size_of_val(block)).step_by(CACHE_LINE).for_each(|at| prefetch(next.wrapping_add(at)));
}

#[inline(always)]
fn narrow_blocks<L: Lane>(values: &[L], mask: &mut [u8], passes: impl Fn(L) -> bool) -> usize {
    let ((blocks, rest), (masks, rest_mask)) = (values.as_chunks::<64>(), mask.as_chunks_mut::<64>());
    // Sums in bytes, which the 32 or so rows that share one cannot overflow.
    let mut sums = [0u8; 64];
    for (block, mask) in blocks.iter().zip(masks) {
        prefetch_next_batch(block);
        for at in 0..64 {
            mask[at] &= u8::from(passes(block[at]));
            sums[at] += mask[at];
        }
    }
    for ((passed, &value), sum) in rest_mask.iter_mut().zip(rest).zip(&mut sums) {
        *passed &= u8::from(passes(value));
        *sum += *passed;
    }
    sums.iter().map(|&sum| u16::from(sum)).sum::<u16>().into()
}

/// Moves the positions of the rows that pass to the front, and counts them.
pub fn narrow_selection<L: Lane>(values: &[L], test: Simple, selection: &mut [u16]) -> usize {
    let (in_range, among) = test.for_lane();
    retain(values, selection, |value| in_range(value) & among.as_ref().is_none_or(|among| among(value)))
}

#[inline(always)]
pub fn retain<L: Lane>(values: &[L], selection: &mut [u16], passes: impl Fn(L) -> bool) -> usize {
    let mut count = 0;
    for at in 0..selection.len() {
        let position = selection[at];
        // SAFETY: `count` never passes `at`.
        unsafe { *selection.get_unchecked_mut(count) = position };
        count += usize::from(passes(values[usize::from(position)]));
    }
    count
}

/// The positions of a mask's set bytes. `selection` has room for 32 more than the mask's length.
pub fn positions(mask: &[u8], selection: &mut [u16]) -> usize {
    assert!(selection.len() >= mask.len() + 32);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512vl") {
        // SAFETY: the processor has the features, and the room was just checked.
        return unsafe { positions_avx512(mask, selection) };
    }
    positions_portable(mask, 0, selection)
}

fn positions_portable(mask: &[u8], first: u16, selection: &mut [u16]) -> usize {
    let mut count = 0;
    for (position, &passed) in (first..).zip(mask) {
        selection[count] = position;
        count += usize::from(passed);
    }
    count
}

/// # Safety
/// `selection` has room for 32 more than the mask's length.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512vbmi2,avx512vl,avx512bw,popcnt")]
unsafe fn positions_avx512(mask: &[u8], selection: &mut [u16]) -> usize {
    use std::arch::x86_64::*;
    let (blocks, rest) = mask.as_chunks::<32>();
    let mut positions = _mm512_cvtepu8_epi16(bytemuck::cast(std::array::from_fn::<u8, 32, _>(|at| at as u8)));
    let mut count = 0;
    for block in blocks {
        let bytes: __m256i = bytemuck::cast(*block);
        let passed = _mm256_test_epi8_mask(bytes, bytes);
        // SAFETY: `count` is at most the mask's length, and the caller left room for 32 more.
        unsafe {
            _mm512_storeu_si512(
                selection.as_mut_ptr().add(count).cast(),
                _mm512_maskz_compress_epi16(passed, positions),
            )
        };
        count += passed.count_ones() as usize;
        positions = _mm512_add_epi16(positions, _mm512_set1_epi16(32));
    }
    count + positions_portable(rest, (mask.len() - rest.len()) as u16, &mut selection[count..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_and_selections_agree_with_a_plain_loop() {
        let values: Vec<u16> = (0..1000u16).map(|at| at.wrapping_mul(40_503) % 97).collect();
        let test = Simple { first: 10, span: 50, few: Some([12, 20, 20, 20]), negated: true };
        let passes = |&at: &u16| matches!(values[usize::from(at)], value @ 10..=60 if value != 12 && value != 20);
        let expected: Vec<u16> = (0..1000).filter(passes).collect();

        let mut mask = vec![1; values.len()];
        assert_eq!(narrow_mask(&values, test, &mut mask), expected.len());
        let mut selection = vec![0; values.len() + 32];
        let count = positions(&mask, &mut selection);
        assert_eq!(selection[..count], expected);
        let count = positions_portable(&mask, 0, &mut selection);
        assert_eq!(selection[..count], expected);

        let mut selection: Vec<u16> = (0..1000).collect();
        let count = narrow_selection(&values, test, &mut selection);
        assert_eq!(selection[..count], expected);
    }
}
