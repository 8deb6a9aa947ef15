//! Finds every delimiter in a block, 64 bytes at a time, with no branch that depends on where they are.

use std::mem::MaybeUninit;

/// The position of each byte that is one of `needles`. `data` is shorter than 4 GB.
///
/// `USUAL` positions are written for every 64 bytes whether they are there or not, so it should be a little more
/// than most such stretches hold.
pub fn find_all<const USUAL: usize>(data: &[u8], needles: [u8; 2]) -> Vec<u32> {
    let mut found = Vec::with_capacity(data.len() * USUAL / 64 + 128);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512bw") {
        // SAFETY: the processor has these features.
        unsafe { x86::avx512(data, needles, &mut found) };
        return found;
    } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") {
        // SAFETY: as above.
        unsafe { x86::avx2::<USUAL>(data, needles, &mut found) };
        return found;
    }
    portable::<USUAL>(data, needles, &mut found);
    found
}

/// `search` writes the positions in 64 bytes, which start at the one it is given, and says how many there are.
#[inline(always)]
fn scan(
    data: &[u8],
    needles: [u8; 2],
    found: &mut Vec<u32>,
    search: impl Fn(&[u8; 64], u32, &mut [MaybeUninit<u32>]) -> usize,
) {
    let (stretches, rest) = data.as_chunks::<64>();
    let mut start = 0;
    for group in stretches.chunks(16) {
        found.reserve(17 * 64);
        let (mut count, room) = (0, found.spare_capacity_mut());
        for bytes in group {
            count += search(bytes, start, &mut room[count..count + 80]);
            start += 64;
        }
        // SAFETY: each search wrote as many positions as it said.
        unsafe { found.set_len(found.len() + count) };
    }
    found.extend((start..).zip(rest).filter(|(_, byte)| needles.contains(byte)).map(|(at, _)| at));
}

#[inline(always)]
fn write_set_bits<const USUAL: usize>(mut bits: u64, start: u32, room: &mut [MaybeUninit<u32>]) -> usize {
    let count = bits.count_ones() as usize;
    for slots in room.as_chunks_mut::<USUAL>().0 {
        for slot in slots {
            slot.write(start + bits.trailing_zeros());
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}

fn portable<const USUAL: usize>(data: &[u8], needles: [u8; 2], found: &mut Vec<u32>) {
    scan(data, needles, found, |bytes, start, room| {
        // The comparison vectorises, and the product gathers eight of its bytes into eight bits.
        let matches = bytes.map(|byte| u8::from((byte == needles[0]) | (byte == needles[1])));
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let bits = matches.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight));
        write_set_bits::<USUAL>(bits, start, room)
    });
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{scan, write_set_bits};

    #[target_feature(enable = "avx2,bmi1,popcnt")]
    pub fn avx2<const USUAL: usize>(data: &[u8], needles: [u8; 2], found: &mut Vec<u32>) {
        let (first, second) = (_mm256_set1_epi8(needles[0] as i8), _mm256_set1_epi8(needles[1] as i8));
        scan(data, needles, found, |bytes, start, room| {
            let half = |at: usize| {
                // SAFETY: both halves are within the 64 bytes.
                let half = unsafe { _mm256_loadu_si256(bytes.as_ptr().add(at).cast()) };
                let matches = _mm256_or_si256(_mm256_cmpeq_epi8(half, first), _mm256_cmpeq_epi8(half, second));
                u64::from(_mm256_movemask_epi8(matches) as u32) << at
            };
            write_set_bits::<USUAL>(half(0) | half(32), start, room)
        });
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    pub fn avx512(data: &[u8], needles: [u8; 2], found: &mut Vec<u32>) {
        let (first, second) = (_mm512_set1_epi8(needles[0] as i8), _mm512_set1_epi8(needles[1] as i8));
        let places: [u8; 64] = std::array::from_fn(|at| at as u8);
        // SAFETY: it loads the array's 64 bytes.
        let places = unsafe { _mm512_loadu_si512(places.as_ptr().cast()) };
        scan(data, needles, found, |bytes, start, room| {
            // SAFETY: as above.
            let bytes = unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) };
            let bits = _mm512_cmpeq_epi8_mask(bytes, first) | _mm512_cmpeq_epi8_mask(bytes, second);
            let (count, mut packed) = (bits.count_ones() as usize, _mm512_maskz_compress_epi8(bits, places));
            for (round, slots) in room.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                let sixteen = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                // SAFETY: it stores to the array's 64 bytes.
                unsafe {
                    _mm512_storeu_si512(
                        slots.as_mut_ptr().cast(),
                        _mm512_add_epi32(sixteen, _mm512_set1_epi32(start as i32)),
                    )
                };
                if count <= 16 * (round + 1) {
                    break;
                }
                packed = _mm512_alignr_epi32::<4>(packed, packed);
            }
            count
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_finds_the_same_positions() {
        let mut random = fastrand::Rng::with_seed(2);
        for alphabet in [1, 2, 3, 8, 100] {
            let data: Vec<u8> = (0..random.usize(3000..5000)).map(|_| random.u8(..alphabet)).collect();
            let expected: Vec<u32> = (0..).zip(&data).filter(|(_, byte)| **byte < 2).map(|(at, _)| at).collect();
            assert_eq!(find_all::<2>(&data, [0, 1]), expected);
            let mut found = Vec::new();
            portable::<12>(&data, [0, 1], &mut found);
            assert_eq!(found, expected);
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") {
                found.clear();
                // SAFETY: the processor has these features.
                unsafe { x86::avx2::<12>(&data, [0, 1], &mut found) };
                assert_eq!(found, expected);
            }
        }
    }
}
