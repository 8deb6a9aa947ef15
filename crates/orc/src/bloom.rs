//! ORC's Bloom filters, one for each row group of a column.

use std::f64::consts::LN_2;

use crate::messages::BloomFilter;

const MAX_HASH_COUNT: u32 = 64;

/// Sized for `entries` values.
pub fn build(hashes: impl Iterator<Item = u64>, entries: usize, false_positives: f64) -> BloomFilter {
    let bit_count = (-(entries as f64) * false_positives.ln() / (LN_2 * LN_2)) as usize / 64 * 64 + 64;
    let hash_count = ((bit_count as f64 / entries as f64 * LN_2).round() as u32).clamp(1, MAX_HASH_COUNT);
    let mut bits = vec![0u8; bit_count / 8];
    for bit in hashes.flat_map(|hash| bits_of(hash, hash_count, bit_count)) {
        bits[bit / 8] |= 1 << (bit % 8);
    }
    BloomFilter { hash_count: Some(hash_count), words: Vec::new(), bits: Some(bits) }
}

pub fn may_contain(filter: &BloomFilter, hash: u64) -> bool {
    let is_set = |bit: usize| match &filter.bits {
        Some(bits) => bits[bit / 8] >> (bit % 8) & 1 == 1,
        None => filter.words[bit / 64] >> (bit % 64) & 1 == 1,
    };
    let bit_count = filter.bits.as_ref().map_or(filter.words.len() * 64, |bits| bits.len() * 8);
    bit_count == 0 || bits_of(hash, filter.hash_count().min(MAX_HASH_COUNT), bit_count).all(is_set)
}

fn bits_of(hash: u64, hash_count: u32, bit_count: usize) -> impl Iterator<Item = usize> {
    (1..=hash_count as i32).map(move |round| {
        let mixed = (hash as i32).wrapping_add(round.wrapping_mul((hash >> 32) as i32));
        (if mixed < 0 { !mixed } else { mixed }) as usize % bit_count
    })
}

/// Thomas Wang's integer hash, with the signed shifts that ORC uses.
pub fn hash_integer(mut key: i64) -> u64 {
    key = (!key).wrapping_add(key << 21);
    key = (key ^ key >> 24).wrapping_mul(265);
    key = (key ^ key >> 14).wrapping_mul(21);
    key ^= key >> 28;
    key.wrapping_add(key << 31) as u64
}

pub fn hash_float(value: f64) -> u64 {
    hash_integer(if value.is_nan() { f64::NAN } else { value }.to_bits() as i64)
}

/// ORC's one-lane, 64-bit form of Murmur3.
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let scramble =
        |word: u64| word.wrapping_mul(0x87c3_7b91_1142_53d5).rotate_left(31).wrapping_mul(0x4cf5_ad43_2745_937f);
    let (words, tail) = bytes.as_chunks();
    let mut hash = 104_729;
    for &word in words {
        hash = (hash ^ scramble(u64::from_le_bytes(word))).rotate_left(27).wrapping_mul(5).wrapping_add(0x52dc_e729);
    }
    hash ^= scramble(tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    hash ^= bytes.len() as u64;
    hash = (hash ^ hash >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    hash = (hash ^ hash >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    hash ^ hash >> 33
}
