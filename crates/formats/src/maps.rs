//! Gives maps the keys and the order that they have in Hive. Their items are keys and values in turn.

use skep_types::Datum;

/// Searching beats hashing up to this many entries.
const FEW: usize = 16;

/// Which value a repeated key has. It stays in the first one's place.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    First,
    Last,
}

/// Also drops entries whose key is NULL.
pub fn make_keys_distinct(items: &mut bumpalo::collections::Vec<Datum>, keep: Keep) {
    let entries = items.as_chunks_mut::<2>().0;
    let (mut places, mut kept) = (foldhash::HashMap::default(), 0);
    for at in 0..entries.len() {
        let [key, value] = entries[at];
        if key.is_null() {
            continue;
        }
        let place = if entries.len() > FEW {
            *places.entry(key).or_insert(kept)
        } else {
            entries[..kept].iter().position(|[other, _]| *other == key).unwrap_or(kept)
        };
        if place == kept || keep == Keep::Last {
            entries[place] = [key, value];
        }
        kept += usize::from(place == kept);
    }
    items.truncate(2 * kept);
}

/// Puts entries with text keys in the order of a Java `HashMap`.
pub fn order_by_java_hash(items: &mut [Datum]) {
    let entries = items.as_chunks_mut::<2>().0;
    let buckets = (entries.len() * 4).div_ceil(3).next_power_of_two().max(16);
    entries.sort_by_key(|[key, _]| {
        let units = str::from_utf8(key.as_bytes()).unwrap_or_default().encode_utf16();
        let hash = units.fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        (hash ^ hash >> 16) as usize & (buckets - 1)
    });
}
