//! Looks up a batch of values in a bitmap, 16 at a time, on processors with AVX-512.

#[cfg(target_arch = "x86_64")]
use super::vector::prefetch_next_batch;
use super::vector::{Lane, Simple};

/// Where values lie in a bitmap that has 32 bits in the low half of each word.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub words: &'a [u64],
    /// Values outside it fail.
    pub range: Simple,
    /// The bit of the range's first value, and the bits from one value to the next.
    pub start: u64,
    pub step: u64,
}

impl Lookup<'_> {
    pub fn last_bit(self) -> u64 {
        self.start + self.range.span * self.step
    }

    #[inline(always)]
    pub fn contains<L: Lane>(self, value: L) -> bool {
        let (offset, span) = (value.minus(L::narrow(self.range.first)), L::narrow(self.range.span));
        let bit = self.start + offset.min(span).widen() * self.step;
        (self.words[(bit / 32) as usize] as u32 >> (bit % 32) & 1 != 0) & (offset <= span)
    }

    /// Clears the mask of the rows that fail and counts those left, if this processor does that quickly.
    pub fn narrow_mask<L: Lane>(self, values: &[L], mask: &mut [u8]) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && self.last_bit() < (self.words.len() as u64 * 32).min(1 << 31)
        {
            // SAFETY: the processor has the features, and every bit in range is in the bitmap.
            return Some(unsafe { self.narrow_mask_avx512(values, mask) });
        }
        _ = (values, mask);
        None
    }

    /// # Safety
    /// The last bit is in the bitmap, and below 2^31.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512vl,popcnt")]
    unsafe fn narrow_mask_avx512<L: Lane>(self, values: &[L], mask: &mut [u8]) -> usize {
        use std::arch::x86_64::*;
        let splat = |value: u64| _mm512_set1_epi32(value as i32);
        let Simple { first, span, .. } = self.range;
        let ((blocks, rest), (masks, rest_mask)) = (values.as_chunks::<16>(), mask.as_chunks_mut::<16>());
        let mut count = 0;
        for (block, mask) in blocks.iter().zip(masks) {
            prefetch_next_batch(block);
            // SAFETY: each arm reads the block's 16 lanes.
            let offsets = unsafe {
                let at = block.as_ptr();
                match size_of::<L>() {
                    1 => _mm512_cvtepu8_epi32(_mm_sub_epi8(_mm_loadu_si128(at.cast()), _mm_set1_epi8(first as i8))),
                    2 => _mm512_cvtepu16_epi32(_mm256_sub_epi16(
                        _mm256_loadu_si256(at.cast()),
                        _mm256_set1_epi16(first as i16),
                    )),
                    4 => _mm512_sub_epi32(_mm512_loadu_si512(at.cast()), splat(first)),
                    _ => {
                        let half = |at: *const L| {
                            _mm512_cvtusepi64_epi32(_mm512_sub_epi64(
                                _mm512_loadu_si512(at.cast()),
                                _mm512_set1_epi64(first as i64),
                            ))
                        };
                        _mm512_inserti64x4::<1>(_mm512_castsi256_si512(half(at)), half(at.add(8)))
                    }
                }
            };
            let bytes: __m128i = bytemuck::cast(*mask);
            let live = _mm512_mask_cmple_epu32_mask(_mm_test_epi8_mask(bytes, bytes), offsets, splat(span));
            let bits = _mm512_add_epi32(_mm512_mullo_epi32(offsets, splat(self.step)), splat(self.start));
            let indexes = _mm512_srli_epi32::<5>(bits);
            // Neighbouring rows often have neighbouring keys, and then one load replaces a slow gather.
            let near = _mm512_cvtsi512_si32(indexes) as u32 as usize & !3;
            let distances = _mm512_sub_epi32(indexes, splat(near as u64));
            let words = match self.words.get(near..near + 8) {
                Some(window) if _mm512_mask_cmpge_epu32_mask(live, distances, splat(8)) == 0 => {
                    // SAFETY: the window is 64 bytes long.
                    _mm512_permutexvar_epi32(_mm512_slli_epi32::<1>(distances), unsafe {
                        _mm512_loadu_si512(window.as_ptr().cast())
                    })
                }
                // SAFETY: live lanes are in range, which the caller vouches is in the bitmap.
                _ => unsafe { _mm512_mask_i32gather_epi32::<8>(splat(0), live, indexes, self.words.as_ptr().cast()) },
            };
            let passed = _mm512_mask_test_epi32_mask(live, _mm512_rorv_epi32(words, bits), splat(1));
            *mask = bytemuck::cast(_mm_maskz_mov_epi8(passed, bytes));
            count += passed.count_ones() as usize;
        }
        for (&value, passed) in rest.iter().zip(rest_mask) {
            *passed &= u8::from(self.contains(value));
            count += usize::from(*passed);
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattered_and_clustered_values_agree_with_single_look_ups() {
        let words: Vec<u64> = (1..=100u64).map(|at| at.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
        let lookup = Lookup {
            words: &words,
            range: Simple { first: 50, span: 1000, few: None, negated: false },
            start: 7,
            step: 3,
        };
        let values: Vec<u64> =
            (0..1203).chain((0..1000).map(|at| at * 7919 % 1300)).chain([u64::MAX, 50 + (1 << 32)]).collect();
        let expected: Vec<u8> = values.iter().map(|&value| u8::from(lookup.contains(value))).collect();
        let is_set = |bit: u64| words[bit as usize / 32] >> (bit % 32) & 1 == 1;
        assert_eq!(
            expected[..1203].iter().filter(|&&passed| passed == 1).count(),
            (0..=1000).filter(|at| is_set(7 + at * 3)).count()
        );
        let mut mask = vec![1; values.len()];
        if lookup.narrow_mask(&values, &mut mask).is_some() {
            assert_eq!(mask, expected);
        }
    }
}
