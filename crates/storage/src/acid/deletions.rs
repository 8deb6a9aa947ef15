//! Which rows of a folder's files have been deleted, or replaced by a later version.

use std::sync::{Arc, LazyLock};

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use foldhash::HashMap;
use skep_types::Result;

use super::events::{self, DELETE, INSERT, Memo, Open, Run};
use super::folder::{Directory, Folder, Place};
use super::names::RowId;
use crate::cache::stable_hash;

pub struct Dead {
    pub live: BooleanBuffer,
    /// The rows that a delete delta names, in order, each with the write that deleted it.
    pub deleted_by: Vec<(usize, i64)>,
}

/// Files whose rows all live have no entry.
pub type Deletions = HashMap<Place, Dead>;

/// A write and its statement.
type Version = (i64, u32);
const FINAL: Version = (i64::MAX, 0);

/// An event that ends the versions of a row that came before it.
struct Ending {
    id: RowId,
    version: Version,
    write: i64,
}

fn version(run: &Run, directory: &Directory) -> Version {
    if run.operation == DELETE { FINAL } else { (run.write, directory.name.statement.unwrap_or(0)) }
}

pub fn deletions(folder: &Folder, open: Open) -> Result<Arc<Deletions>> {
    static KNOWN: LazyLock<Memo<Deletions>> = LazyLock::new(Memo::new);
    KNOWN.get(stable_hash(folder), || {
        let endings = endings(folder, open)?;
        let mut deletions = Deletions::default();
        for (place, directory, _) in folder.row_files().filter(|_| !endings.is_empty()) {
            deletions.extend(
                dead_rows(&events::runs(directory, place.1, open)?, directory, &endings).map(|dead| (place, dead)),
            );
        }
        let bytes = deletions.values().map(|dead| dead.live.len() / 8 + size_of_val(&dead.deleted_by[..])).sum();
        Ok((deletions, bytes))
    })
}

/// Sorted by row.
fn endings(folder: &Folder, open: Open) -> Result<Vec<Ending>> {
    let mut endings = Vec::new();
    for ((_, at), directory, stored) in folder.files() {
        if events::summary(&stored.file, open)?.has_changes {
            for run in events::runs(directory, at, open)?.iter().filter(|run| run.operation != INSERT) {
                let version = version(run, directory);
                endings.extend((0..run.count).map(|row| Ending { id: run.first.plus(row), version, write: run.write }));
            }
        }
    }
    endings.sort_by_key(|ending| ending.id);
    Ok(endings)
}

fn dead_rows(runs: &[Run], directory: &Directory, endings: &[Ending]) -> Option<Dead> {
    let rows = runs.last()?.end();
    let mut live = BooleanBufferBuilder::new(rows);
    live.append_n(rows, true);
    let (mut deleted_by, mut has_dead) = (Vec::new(), false);
    for run in runs {
        let (own, end) = (version(run, directory), run.first.plus(run.count));
        let within = endings[endings.partition_point(|ending| ending.id < run.first)..]
            .iter()
            .take_while(|ending| ending.id < end);
        for ending in within.filter(|ending| ending.version > own || ending.version == FINAL) {
            let row = run.start + (ending.id.row - run.first.row) as usize;
            if ending.version == FINAL && own != FINAL && live.get_bit(row) {
                deleted_by.push((row, ending.write));
            }
            live.set_bit(row, false);
            has_dead = true;
        }
    }
    has_dead.then(|| Dead { live: live.finish(), deleted_by })
}

/// Whether the folder has a live row for each of the ids, which are sorted and distinct.
pub fn all_live(folder: &Folder, ids: &[RowId], open: Open) -> Result<bool> {
    let deletions = deletions(folder, open)?;
    let mut found = vec![false; ids.len()];
    for (place, directory, _) in folder.row_files() {
        let live = deletions.get(&place).map(|dead| &dead.live);
        for run in events::runs(directory, place.1, open)?.iter() {
            let (start, end) = (ids.partition_point(|&id| id < run.first), run.first.plus(run.count));
            for (id, found) in ids[start..].iter().zip(&mut found[start..]).take_while(|(id, _)| **id < end) {
                *found |= live.is_none_or(|live| live.value(run.start + (id.row - run.first.row) as usize));
            }
        }
    }
    Ok(!found.contains(&false))
}
