//! Decides what to compact, and commits the result. Replaced files go once no reader needs them.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_catalog::{Catalog, Partition, Table};
use skep_types::{Error, Result, Settings};

use super::events;
use super::folder::{Directory, Folder, directory_names};
use super::history::{Compaction, CompactionState};
use super::names::{DirectoryName, Kind};
use super::registry::{Registry, now_in_millis};
use super::rewrite::Rewriter;
use super::writes::{Claim, NewDirectory};
use crate::{Change, Reader, Storage, layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CompactionKind {
    /// Merges the deltas into one, and the delete deltas into another.
    Minor,
    /// Merges everything into a base.
    Major,
    /// Spreads the rows evenly over buckets, under new ids.
    Rebalance,
}

/// Compacts a table with no partitions, or one partition.
pub struct Compactor {
    pub storage: Storage,
    pub settings: Settings,
    pub table: Arc<Table>,
    pub partition: Option<Partition>,
    pub pool: Option<String>,
    pub is_automatic: bool,
    pub is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Compactor {
    fn folder(&self) -> Result<PathBuf> {
        layout::parse_location(
            self.partition.as_ref().map_or(&self.table.location, |partition| &partition.location),
            self.storage.root(),
        )
    }

    /// How many buckets have files.
    pub fn bucket_count(&self) -> Result<usize> {
        let folder = self.storage.lease().pin(|| Folder::list(&self.folder()?))?;
        Ok(folder.row_files().map(|(_, _, stored)| stored.bucket as usize + 1).max().unwrap_or(1))
    }

    /// The compaction that Hive's thresholds call for, if any.
    pub fn due(&self) -> Result<Option<CompactionKind>> {
        let threshold = |name: &str, default: f64| {
            let in_table =
                self.table.property(&format!("compactorthreshold.{name}")).and_then(|text| text.parse().ok());
            self.settings.number(name).map(|set| in_table.or(set).unwrap_or(default))
        };
        let (path, most_deltas) = (self.folder()?, threshold("hive.compactor.delta.num.threshold", 10.0)?);
        let names = directory_names(&path);
        let is_off = ["no_auto_compaction", "NO_AUTO_COMPACTION"].iter().any(|name| self.table.property_is_on(name));
        if is_off
            || (names.len() as f64 <= most_deltas && names.iter().all(|name| name.is_delta()))
            || self.refusal().is_some()
        {
            return Ok(None);
        }
        let folder = self.storage.lease().pin(|| Folder::list(&path))?;
        let (deltas, base): (Vec<_>, Vec<_>) =
            folder.directories.iter().partition(|directory| directory.name.is_delta());
        let bytes =
            |directories: &[&Directory]| directories.iter().map(|directory| directory.bytes()).sum::<u64>() as f64;
        let has_outgrown = bytes(&deltas) > threshold("hive.compactor.delta.pct.threshold", 0.1)? * bytes(&base);
        // Hive looks every few minutes, which spares a small table a rewrite after each statement.
        let interval =
            self.settings.get("hive.compactor.check.interval").and_then(|text| text.trim_end_matches('s').parse().ok());
        let earliest = (i128::from(skep_catalog::now()) - interval.unwrap_or(300)) * 1_000_000_000;
        let is_old = base.iter().flat_map(|base| &base.files).any(|stored| stored.file.modified < earliest);
        Ok(match (deltas.len() as f64 > most_deltas, has_outgrown) {
            (true, false) => Some(CompactionKind::Minor),
            (is_many, true) if is_many || is_old => Some(CompactionKind::Major),
            _ => None,
        })
    }

    fn refusal(&self) -> Option<&'static str> {
        let is_sorted = self.table.storage.buckets.as_ref().is_some_and(|buckets| !buckets.sorted_by.is_empty());
        is_sorted.then_some("merging the files of sorted buckets would lose their order")
    }

    /// Runs a minor or a major compaction.
    pub fn merge(&self, kind: CompactionKind) -> Result<()> {
        self.run(kind, |change, compaction| {
            compaction.reason = self.refusal().map(String::from);
            if compaction.reason.is_none() && !self.write_merged(change, compaction)? {
                compaction.reason = Some("there is nothing to compact".into());
            }
            Ok(())
        })
    }

    /// Records a compaction whose files `work` adds to the change. If that gives it a reason, it is refused.
    pub fn run(
        &self,
        kind: CompactionKind,
        work: impl FnOnce(&mut Change, &mut Compaction) -> Result<()>,
    ) -> Result<()> {
        let mut change = self.storage.change();
        let open = &change.writes.ticket.insert(Registry::lock(&self.storage)?.begin()?).transaction;
        let mut compaction = Compaction {
            id: open.id,
            table: self.table.name.clone(),
            table_id: self.table.id,
            partition: self
                .partition
                .as_ref()
                .map_or_else(String::new, |partition| self.table.partition_name(&partition.values)),
            kind,
            state: CompactionState::Working,
            pool: self.pool.clone(),
            is_automatic: self.is_automatic,
            host: open.host.clone(),
            process: open.process,
            started: open.started,
            ended: None,
            highest_write: 0,
            reason: None,
        };
        compaction.save(self.storage.catalog())?;
        let outcome = work(&mut change, &mut compaction).and_then(|()| {
            compaction.ended = Some(now_in_millis());
            compaction.state =
                if compaction.reason.is_some() { CompactionState::Refused } else { CompactionState::Succeeded };
            compaction.highest_write = change.writes.directories.last().map_or(0, |new| new.name.last);
            change.transact(|catalog| self.record_files(catalog).and_then(|()| compaction.save(catalog)))
        });
        outcome.inspect_err(|error| {
            (compaction.state, compaction.reason) = (CompactionState::Failed, Some(error.message().to_owned()));
            compaction.ended = Some(now_in_millis());
            let _ = compaction.save(self.storage.catalog());
        })
    }

    fn record_files(&self, catalog: &Catalog) -> Result<()> {
        let files = crate::list_files(&self.folder()?)?;
        let values = self.partition.as_ref().map_or(&[][..], |partition| &partition.values);
        super::writes::update_properties(catalog, &self.table, values, &|properties| {
            properties.insert("numFiles".to_owned(), files.len().to_string());
            properties.insert("totalSize".to_owned(), files.iter().map(|file| file.size).sum::<u64>().to_string());
        })
    }

    /// Says whether there was anything to do.
    fn write_merged(&self, change: &mut Change, compaction: &mut Compaction) -> Result<bool> {
        let (path, is_cancelled) = (self.folder()?, self.is_cancelled.clone());
        let reader = Reader::new(&self.storage, &self.settings, move || is_cancelled());
        let (mut folder, open) = reader
            .lease
            .pin(|| Ok((Folder::list(&path)?, Registry::lock(&self.storage)?.open_writes(&self.table)?)))?;
        // An open write would be hidden by a directory that covers its id.
        let limit = open.into_iter().min().unwrap_or(i64::MAX);
        folder.directories.retain(|directory| directory.name.last < limit);
        let rewriter = Rewriter::new(&reader, &self.table, self.partition.as_ref())?;
        if compaction.kind == CompactionKind::Minor && rewriter.has_ids() && has_old_events(&folder, &reader)? {
            compaction.kind = CompactionKind::Major;
        }
        let is_major = compaction.kind == CompactionKind::Major;
        folder.directories.retain(|directory| is_major || directory.name.is_delta());
        folder.obsolete.iter().try_for_each(|path| change.remove(path))?;

        let merged: Vec<_> = folder.directories.iter().map(|directory| directory.name).collect();
        let (Some(oldest), Some(newest)) = (merged.first(), merged.last()) else { return Ok(false) };
        let name = match is_major {
            true => DirectoryName::base(newest.last),
            false => DirectoryName::new(Kind::Delta, oldest.first, newest.last, None),
        };
        let is_merged = |old: &DirectoryName| (old.first, old.last, old.statement) == (name.first, name.last, None);
        if merged.iter().all(|old| is_merged(old) && old.kind != Kind::Original) || (!is_major && merged.len() == 1) {
            return Ok(false);
        }
        folder.directories.iter().flat_map(|directory| &directory.paths).try_for_each(|path| change.remove(path))?;
        let new = NewDirectory { table: self.table.clone(), folder: path, name, claim: Claim::Compacts(merged) };
        if is_major {
            change.create_folder(&new.path());
        } else {
            let deletions = new.folder.join(DirectoryName { kind: Kind::DeleteDelta, ..name }.to_string());
            rewriter.copy_deletions(&folder, &deletions, change)?;
            folder.directories.retain(|directory| directory.name.kind == Kind::Delta);
        }
        rewriter.copy_rows(folder, &new.path(), change)?;
        change.writes.directories.push(new);
        if (self.is_cancelled)() { Err(Error::cancelled()) } else { Ok(true) }
    }
}

/// Hive 2 put updates and deletions in its deltas, and only a base can take their outcome.
fn has_old_events(folder: &Folder, reader: &Reader) -> Result<bool> {
    for (_, _, stored) in folder.row_files().filter(|(_, directory, _)| directory.name.is_delta()) {
        if events::summary(&stored.file, &|file| reader.lease.open(file))?.has_changes {
            return Ok(true);
        }
    }
    Ok(false)
}
