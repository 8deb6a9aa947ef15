//! `dfs`: the common commands of Hadoop's file system shell, on local files.
//!
//! Changes go through storage, so they are atomic, and the warehouse and home folders cannot be deleted.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use skep_storage::layout::user_path;
use skep_storage::{Change, match_paths};
use skep_types::{Error, Result};
use walkdir::WalkDir;

use crate::{Context, Outcome};

const COMMANDS: &str = "dfs has -ls, -du, -count, -cat, -test, -mkdir, -touchz, -cp, -put, -get, -mv, -rm and -rmdir";

pub fn run(context: &Context, words: &[String]) -> Result<Outcome> {
    let (command, arguments) = words.split_first().ok_or_else(|| Error::semantic(COMMANDS))?;
    let (flags, names) = arguments.split_at(arguments.iter().take_while(|word| word.starts_with('-')).count());
    let check_flags = |known: &[&str]| match flags.iter().find(|flag| !known.contains(&flag.as_str())) {
        Some(flag) => Err(Error::semantic(format!("dfs {command} has no option {flag}"))),
        None if names.is_empty() => Err(Error::semantic(format!("dfs {command} needs a path"))),
        None => Ok(()),
    };
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let mut change = context.storage.change();
    let mut lines = Vec::new();
    match command.as_str() {
        "-ls" | "-lsr" => {
            check_flags(&["-R", "-d"])?;
            let depth = if has("-R") || command == "-lsr" { usize::MAX } else { usize::from(!has("-d")) };
            for path in existing(names)? {
                let entries = walk(&path, depth)?.split_off(usize::from(depth > 0 && path.is_dir()));
                if depth == 1 && path.is_dir() && !entries.is_empty() {
                    lines.push(format!("Found {} items", entries.len()));
                }
                lines.extend(entries.iter().map(|(path, metadata)| listing_line(path, metadata)));
            }
        }
        "-du" => {
            check_flags(&["-s"])?;
            for path in existing(names)? {
                let lists_children = !has("-s") && path.is_dir();
                for (path, _) in walk(&path, lists_children.into())?.split_off(lists_children.into()) {
                    let (.., bytes) = count(&path)?;
                    lines.push(format!("{bytes}  {bytes}  {}", path.display()));
                }
            }
        }
        "-count" => {
            check_flags(&[])?;
            for path in existing(names)? {
                let (folders, files, bytes) = count(&path)?;
                lines.push(format!("{folders:12} {files:12} {bytes:18} {}", path.display()));
            }
        }
        "-cat" => {
            check_flags(&[])?;
            for path in existing(names)? {
                let bytes = fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
                lines.extend(String::from_utf8_lossy(&bytes).lines().map(str::to_owned));
            }
        }
        "-test" => {
            check_flags(&["-e", "-d", "-f"])?;
            if let Some(path) = existing(names)?.iter().find(|path| if path.is_dir() { has("-f") } else { has("-d") }) {
                return Err(Error::file(path, if path.is_dir() { "is a folder" } else { "is not a folder" }));
            }
        }
        "-mkdir" => {
            check_flags(&["-p"])?;
            for name in names {
                change.create_folder(&user_path(name)?);
            }
        }
        "-touchz" | "-touch" => {
            check_flags(&[])?;
            for name in names {
                let path = user_path(name)?;
                if !path.exists() {
                    let (folder, name) = folder_and_name(&path)?;
                    change.create_file(folder, name)?;
                }
            }
        }
        "-cp" | "-put" | "-get" | "-copyFromLocal" | "-copyToLocal" | "-mv" | "-moveFromLocal" => {
            check_flags(&["-f"])?;
            transfer(&mut change, names, command.starts_with("-m"), has("-f"))?;
        }
        "-rm" | "-rmr" | "-rmdir" => {
            check_flags(&["-r", "-R", "-f", "-skipTrash"])?;
            let is_recursive = command == "-rmr" || has("-r") || has("-R");
            for path in matching(names, has("-f"))? {
                if command == "-rmdir" && (!path.is_dir() || walk(&path, 1)?.len() > 1) {
                    return Err(Error::file(path, "is not an empty folder"));
                } else if command == "-rm" && path.is_dir() && !is_recursive {
                    return Err(Error::file(path, "is a folder: use -rm -r"));
                }
                change.remove(&path)?;
            }
        }
        _ => return Err(Error::semantic(format!("dfs {command} is not supported")).with_help(COMMANDS)),
    }
    if lines.is_empty() {
        return change.commit(Vec::new()).map(|()| Outcome::Done);
    }
    Ok(Outcome::Rows { columns: &["DFS Output"], rows: lines.into_iter().map(|line| vec![Some(line)]).collect() })
}

fn existing(patterns: &[String]) -> Result<Vec<PathBuf>> {
    matching(patterns, false)
}

fn matching(patterns: &[String], may_be_missing: bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for pattern in patterns {
        let matches = match_paths(&user_path(pattern)?)?;
        if matches.is_empty() && !may_be_missing {
            return Err(Error::file(pattern, "no such file or folder"));
        }
        paths.extend(matches);
    }
    Ok(paths)
}

/// The path itself, and then what is under it.
fn walk(path: &Path, depth: usize) -> Result<Vec<(PathBuf, Metadata)>> {
    let entries = WalkDir::new(path).max_depth(depth).sort_by_file_name().into_iter();
    let described = entries.map(|entry| entry.and_then(|entry| Ok((entry.path().to_owned(), entry.metadata()?))));
    described.collect::<Result<_, _>>().map_err(|cause| Error::file(path, cause))
}

/// The numbers of folders, files and bytes.
fn count(path: &Path) -> Result<(usize, usize, u64)> {
    let (folders, files): (Vec<_>, Vec<_>) = walk(path, usize::MAX)?.into_iter().partition(|entry| entry.1.is_dir());
    Ok((folders.len(), files.len(), files.iter().map(|(_, metadata)| metadata.len()).sum()))
}

fn listing_line(path: &Path, metadata: &Metadata) -> String {
    let permission = |(letter, bit): (char, u32)| if metadata.mode() >> bit & 1 == 1 { letter } else { '-' };
    let permissions: String = "rwxrwxrwx".chars().zip((0..9).rev()).map(permission).collect();
    let (kind, copies, bytes) = if metadata.is_dir() { ('d', '-', 0) } else { ('-', '1', metadata.len()) };
    let modified = jiff::Timestamp::from_second(metadata.mtime()).unwrap_or_default();
    let modified = modified.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M");
    format!(
        "{kind}{permissions}   {copies} {} {} {bytes:10} {modified} {}",
        metadata.uid(),
        metadata.gid(),
        path.display()
    )
}

fn folder_and_name(path: &Path) -> Result<(&Path, &str)> {
    path.parent().zip(path.file_name().and_then(|name| name.to_str())).ok_or_else(|| Error::file(path, "has no name"))
}

/// Copies or moves all but the last path to the last, or into it if it is a folder.
fn transfer(change: &mut Change, names: &[String], moves: bool, overwrites: bool) -> Result<()> {
    let [sources @ .., _, target] = names else { return Err(Error::semantic("this needs a source and a target")) };
    let (sources, target) = (existing(&names[..=sources.len()])?, user_path(target)?);
    if sources.len() > 1 && !target.is_dir() {
        return Err(Error::file(target, "is not a folder"));
    }
    for source in sources {
        let target = if target.is_dir() { target.join(folder_and_name(&source)?.1) } else { target.clone() };
        if target.exists() {
            if !overwrites || target.is_dir() || target == source {
                return Err(Error::file(target, "already exists"));
            }
            change.remove(&target)?;
        }
        if moves {
            change.rename(&source, &target)?;
            continue;
        }
        for (path, metadata) in walk(&source, usize::MAX)? {
            let copy: PathBuf = target.iter().chain(path.iter().skip(source.iter().count())).collect();
            if metadata.is_dir() {
                change.create_folder(&copy);
            } else {
                let (folder, name) = folder_and_name(&copy)?;
                change.copy_file(&path, folder, name)?;
            }
        }
    }
    Ok(())
}
