//! Makes a map's keys distinct and not NULL, which files do not promise.

use skep_types::Datum;

/// Searching beats hashing up to this many entries.
const FEW: usize = 16;

/// `items` are keys and values in turn.
pub fn keep_first_of_each_key(items: &mut bumpalo::collections::Vec<Datum>) {
    let is_large = items.len() > 2 * FEW;
    let mut seen = foldhash::HashSet::default();
    let mut kept = 0;
    for at in (0..items.len()).step_by(2) {
        let key = items[at];
        let is_new =
            if is_large { seen.insert(key) } else { items[..kept].iter().step_by(2).all(|&other| other != key) };
        if is_new && !key.is_null() {
            items.copy_within(at..at + 2, kept);
            kept += 2;
        }
    }
    items.truncate(kept);
}
