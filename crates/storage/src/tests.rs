use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use skep_catalog::{Catalog, Change as CatalogChange};
use skep_types::Result;

use crate::disk::Disk;
use crate::{Storage, list_files};

fn open(root: &Path) -> Storage {
    Storage::new(Catalog::open(root).unwrap())
}

/// Each file's path within the warehouse, and its text.
fn contents(storage: &Storage) -> Vec<String> {
    let files = storage.lease().pin(|| list_files(storage.root())).unwrap();
    let describe = |path: &Path| {
        format!("{} {}", path.strip_prefix(storage.root()).unwrap().display(), fs::read_to_string(path).unwrap())
    };
    files.iter().map(|file| describe(&file.path)).collect()
}

fn add(storage: &Storage, folder: &str, text: &str, overwrite: bool) {
    let (mut change, folder) = (storage.change(), storage.root().join(folder));
    if overwrite {
        change.clear(&folder).unwrap();
    }
    change.create_file(&folder, "000000_0").unwrap().0.write_all(text.as_bytes()).unwrap();
    change.commit(Vec::new()).unwrap();
}

fn work_folders(storage: &Storage) -> usize {
    fs::read_dir(storage.staging()).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
}

fn rearrange(storage: &Storage, record: Option<String>) -> Result<()> {
    let (mut change, root) = (storage.change(), storage.root());
    change.clear(&root.join("a"))?;
    change.create_file(&root.join("a"), "000000_0")?.0.write_all(b"new").unwrap();
    change.create_file(&root.join("d/p=1"), "000000_0")?.0.write_all(b"added").unwrap();
    change.rename(&root.join("b"), &root.join("moved/b"))?;
    change.remove(&root.join("c"))?;
    let put = |key| CatalogChange::PutRecord { space: "test".to_owned(), key, value: Vec::new() };
    change.commit(record.into_iter().map(put).collect())
}

/// Fails each operation in turn: that one alone, as a full disk may, or it and all later ones, as a crash does.
#[test]
fn a_change_is_whole_or_absent_wherever_it_fails() {
    let folder = tempfile::tempdir().unwrap();
    let storage = open(folder.path());
    let before = ["a/000000_0 a", "b/000000_0 b", "c/000000_0 c"];
    let after = ["a/000000_0 new", "d/p=1/000000_0 added", "moved/b/000000_0 b"];
    for (crashes, with_catalog) in [(true, true), (true, false), (false, true), (false, false)] {
        for failing in 0.. {
            ["a", "b", "c", "d", "moved"].iter().for_each(|name| drop(fs::remove_dir_all(storage.root().join(name))));
            for name in ["a", "b", "c"] {
                fs::create_dir(storage.root().join(name)).unwrap();
                fs::write(storage.root().join(name).join("000000_0"), name).unwrap();
            }
            let operations = std::sync::Arc::new(AtomicUsize::new(0));
            let counter = operations.clone();
            let fault = move || match counter.fetch_add(1, Ordering::Relaxed) {
                at if at == failing || (crashes && at > failing) => Err(io::Error::other("injected")),
                _ => Ok(()),
            };
            let faulty = Storage::on_disk(storage.catalog().clone(), Disk { fault: Some(Box::new(fault)) });
            let key = format!("{crashes} {failing}");
            let outcome = rearrange(&faulty, with_catalog.then(|| key.clone()));

            let found = contents(&storage);
            assert!(found == before || found == after, "a mixture after operation {failing}: {found:?}");
            if with_catalog {
                assert_eq!(storage.catalog().record("test", &key).unwrap().is_some(), found == after);
            }
            if outcome.is_ok() || !crashes {
                assert_eq!(outcome.is_ok(), found == after, "operation {failing}: {outcome:?}");
            }
            if operations.load(Ordering::Relaxed) <= failing {
                assert_eq!(work_folders(&storage), 0);
                break;
            }
        }
    }
}

#[test]
fn a_reader_keeps_the_files_that_it_listed() {
    let folder = tempfile::tempdir().unwrap();
    let storage = open(folder.path());
    add(&storage, "t", "first", false);
    add(&storage, "u", "other", false);
    let lease = storage.lease();
    let files = lease.pin(|| list_files(storage.root())).unwrap();
    add(&storage, "t", "second", true);
    add(&storage, "t", "third", true);
    add(&storage, "u", "replaced", true);
    for (file, expected) in files.iter().zip(["first", "other"]) {
        let mut text = String::new();
        lease.open(file).unwrap().read_to_string(&mut text).unwrap();
        assert_eq!(text, expected);
    }
    drop(lease);
    add(&storage, "t", "fourth", false);
    assert_eq!(contents(&storage), ["t/000000_0 third", "t/000000_0_copy_1 fourth", "u/000000_0 replaced"]);
    assert_eq!(work_folders(&storage), 0);
}

#[test]
fn a_dropped_change_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let storage = open(folder.path());
    storage.change().create_file(&storage.root().join("t"), "000000_0").unwrap();
    assert!(!storage.root().join("t").exists());
    assert_eq!(work_folders(&storage), 0);
}

#[test]
fn the_warehouse_is_never_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let storage = open(&folder.path().join("warehouse"));
    add(&storage, "t", "kept", false);
    std::os::unix::fs::symlink(storage.root(), folder.path().join("link")).unwrap();
    for path in ["", "warehouse", "link", "warehouse/.metastore", "warehouse/t/.."] {
        assert!(storage.change().clear(&folder.path().join(path)).is_err(), "{path}");
        assert!(storage.change().remove(&folder.path().join(path)).is_err(), "{path}");
    }
    assert!(storage.change().create_file(&storage.root().join("t"), "../escaped").is_err());
}
