//! The count, sum and extremes of a batch of codes, which have up to 32 bits. Those past `max_code` are NULL.

use multiversion::multiversion;
use skep_codegen::Totals;

use super::vector::Lane;
#[cfg(target_arch = "x86_64")]
use super::vector::prefetch_next_batch;

/// Of the codes whose byte in the mask is set, or of all.
pub fn total_masked<L: Lane>(codes: &[L], mask: Option<&[u8]>, max_code: L) -> Totals {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl") {
        // SAFETY: the processor has the features.
        return unsafe { total_avx512(codes, mask, max_code) };
    }
    total_portable(codes, mask, max_code)
}

#[inline(always)]
pub fn total<L: Lane>(codes: impl Iterator<Item = L>, max_code: L) -> Totals {
    let (mut count, mut sum, mut min, mut max) = (0u32, 0u64, max_code, L::narrow(0));
    for code in codes {
        let present = if code <= max_code { code } else { L::narrow(0) };
        count += u32::from(code <= max_code);
        (sum, min, max) = (sum + present.widen(), min.min(code), max.max(present));
    }
    Totals { count: count.into(), sum: sum.into(), min: min.widen() as i64, max: max.widen() as i64 }
}

/// A code that counts stands in for those that are left out and is then taken off, because a loop that skips rows is not
/// vectorised.
#[multiversion(targets("x86_64+avx2"))]
fn total_portable<L: Lane>(codes: &[L], mask: Option<&[u8]>, max_code: L) -> Totals {
    let Some(mask) = mask else { return total(codes.iter().copied(), max_code) };
    let Some(stand_in) = mask.iter().position(|&passed| passed != 0).map(|at| codes[at]) else { return Totals::NONE };
    let all = total(codes.iter().zip(mask).map(|(&code, &passed)| if passed != 0 { code } else { stand_in }), max_code);
    let left_out = mask.iter().map(|&passed| u16::from(passed ^ 1)).sum::<u16>();
    let extra = if stand_in <= max_code { u64::from(left_out) } else { 0 };
    Totals { count: all.count - extra, sum: all.sum - i128::from(extra * stand_in.widen()), ..all }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vl,popcnt")]
fn total_avx512<L: Lane>(codes: &[L], mask: Option<&[u8]>, max_code: L) -> Totals {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned as read};

    let (blocks, rest) = codes.as_chunks::<16>();
    let (limit, zero) = (_mm512_set1_epi32(max_code.widen() as i32), _mm512_setzero_si512());
    // The sums wrap. Those of the codes' high halves tell how often.
    let (mut count, mut sums, mut highs, mut min, mut max) = (0, zero, zero, limit, zero);
    let mut add = |block: &[L; 16], passed: __mmask16| {
        prefetch_next_batch(block);
        let lanes = match size_of::<L>() {
            1 => _mm512_cvtepu8_epi32(read(cast_slice(block))),
            2 => _mm512_cvtepu16_epi32(read(cast_slice(block))),
            // SAFETY: 16 lanes of four bytes or more fill the vector.
            _ => unsafe { _mm512_loadu_si512(block.as_ptr().cast()) },
        };
        let present = _mm512_mask_cmple_epu32_mask(passed, lanes, limit);
        count += present.count_ones();
        sums = _mm512_mask_add_epi32(sums, present, sums, lanes);
        if size_of::<L>() > 2 {
            highs = _mm512_mask_add_epi32(highs, present, highs, _mm512_srli_epi32::<16>(lanes));
        }
        (min, max) = (_mm512_mask_min_epu32(min, present, min, lanes), _mm512_mask_max_epu32(max, present, max, lanes));
    };
    match mask {
        None => blocks.iter().for_each(|block| add(block, !0)),
        Some(mask) => blocks
            .iter()
            .zip(mask.as_chunks::<16>().0)
            .for_each(|(block, &bytes)| add(block, _mm_test_epi8_mask(cast(bytes), cast(bytes)))),
    }
    let high = u64::from(_mm512_reduce_add_epi32(highs) as u32) << 16;
    let low = (_mm512_reduce_add_epi32(sums) as u32).wrapping_sub(high as u32);
    let rest = rest.iter().zip(blocks.len() * 16..).filter(|&(_, at)| mask.is_none_or(|mask| mask[at] != 0));
    let mut totals = total(rest.map(|(&code, _)| code), max_code);
    totals.add(Totals {
        count: count.into(),
        sum: (high + u64::from(low)).into(),
        min: _mm512_reduce_min_epu32(min).into(),
        max: _mm512_reduce_max_epu32(max).into(),
    });
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree<L: Lane>(rows: u64) {
        let parts = |totals: Totals| (totals.count, totals.sum, totals.min, totals.max);
        let codes: Vec<L> = (1..=rows).map(|at| L::narrow(at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20)).collect();
        let mask: Vec<u8> = (0..rows).map(|at| u8::from(at % 7 != 3)).collect();
        let max_code = L::narrow(L::narrow(u64::MAX).widen() / 8 * 7);
        for mask in [None, Some(&mask[..])] {
            let passed = codes.iter().enumerate().filter(|&(at, _)| mask.is_none_or(|mask| mask[at] == 1));
            let expected = parts(total(passed.map(|(_, &code)| code), max_code));
            assert_eq!(parts(total_masked(&codes, mask, max_code)), expected);
            assert_eq!(parts(total_portable(&codes, mask, max_code)), expected);
        }
    }

    #[test]
    fn vectors_agree_with_a_plain_loop() {
        for rows in [1, 15, 16, 1003, 2048] {
            agree::<u8>(rows);
            agree::<u16>(rows);
            agree::<u32>(rows);
        }
    }
}
