//! The handle on a warehouse folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_catalog::Catalog;

use crate::cache::Cache;
use crate::disk::Disk;
use crate::{Change, Lease, layout};

/// A warehouse's files, beside a session's catalog. Cheap to clone.
#[derive(Clone)]
pub struct Storage {
    catalog: Catalog,
    disk: Arc<Disk>,
    cache: Arc<Cache>,
}

impl Storage {
    /// Creates nothing: the warehouse's folder is made by the first write.
    pub fn new(catalog: Catalog) -> Self {
        Self::on_disk(catalog, Disk::default())
    }

    pub(crate) fn on_disk(catalog: Catalog, disk: Disk) -> Self {
        let cache = Arc::new(Cache::new(catalog.warehouse()));
        Self { catalog, disk: Arc::new(disk), cache }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The warehouse's folder, as an absolute path with no symbolic links.
    pub fn root(&self) -> &Path {
        self.catalog.warehouse()
    }

    /// Starts a change to files. Dropped before its commit, it leaves nothing behind.
    pub fn change(&self) -> Change {
        Change::new(self.clone())
    }

    /// Starts a read.
    pub fn lease(&self) -> Arc<Lease> {
        Arc::new(Lease::new(self.clone()))
    }

    /// Drops the cached columns of files that stay, but that no table reads any more.
    pub fn forget(&self, folder: &Path) {
        self.cache.forget(&[folder.to_owned()]);
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.cache
    }

    pub(crate) fn staging(&self) -> PathBuf {
        self.root().join(layout::STAGING)
    }

    pub(crate) fn disk(&self) -> &Disk {
        &self.disk
    }
}
