//! Opens a file and reads its tail.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use prost::Message;
use skep_types::{DataType, Error, Field, Result};

use crate::compression::{DEFAULT_BLOCK_SIZE, MAX_BLOCK_SIZE};
use crate::messages::{Footer, Metadata, PostScript, StripeFooter};
use crate::read::Stream;
use crate::{Codec, EventColumn, MAGIC, corrupt, schema};

/// Reading is cheaper than mapping below this length.
const MIN_MAPPED_LENGTH: u64 = 64 << 10;

/// An open file. It is cheap to clone, and holds no file descriptor.
#[derive(Clone)]
pub struct OrcFile(pub(crate) Arc<Tail>);

#[derive(Clone, Copy, Debug)]
pub struct Stripe {
    pub first_row: u64,
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Clone)]
pub(crate) struct Tail {
    pub path: PathBuf,
    pub length: usize,
    pub bytes: Bytes,
    pub postscript: PostScript,
    pub footer: Footer,
    pub codec: Codec,
    pub block_size: usize,
    /// Each column's type, by its number. The first is the file's own.
    pub types: Vec<DataType>,
    fields: Vec<Field>,
    /// The column of each field, then those of a transactional file's events.
    pub columns: Vec<usize>,
    /// The struct that holds the fields.
    pub parent: Option<usize>,
    stripes: Vec<Stripe>,
    metadata_bytes: Bytes,
    metadata: OnceLock<Result<Metadata>>,
}

impl OrcFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_bytes(path, load(path).map_err(|cause| Error::file(path, cause))?)
    }

    /// `path` names the file in errors. No bytes at all are a file of no rows, as in Hive.
    pub fn from_bytes(path: &Path, bytes: Bytes) -> Result<Self> {
        let tail = Tail::read(path, bytes).map_err(|cause| Error::file(path, cause.message()))?;
        Ok(Self(Arc::new(tail)))
    }

    /// The columns. Those of a transactional file are the ones inside its `row`.
    pub fn fields(&self) -> &[Field] {
        &self.0.fields
    }

    /// The number by which to read a column of a transactional file's events. Other files have none.
    pub fn event_column(&self, column: EventColumn) -> Option<usize> {
        Some(self.0.fields.len() + column as usize).filter(|&at| at < self.0.columns.len())
    }

    pub fn rows(&self) -> u64 {
        self.0.footer.rows()
    }

    pub fn stripes(&self) -> &[Stripe] {
        &self.0.stripes
    }

    pub fn codec(&self) -> Codec {
        self.0.codec
    }

    /// The same file with one field, which holds each row whole.
    pub(crate) fn whole(&self) -> Self {
        let fields = vec![Field::new("row", self.0.types[0].clone())];
        Self(Arc::new(Tail { fields, columns: vec![0], parent: None, ..(*self.0).clone() }))
    }

    /// What the writer's user stored under a key.
    pub fn metadata(&self, key: &str) -> Option<&[u8]> {
        self.0.footer.metadata.iter().rfind(|item| item.name() == key).map(|item| item.value())
    }
}

fn load(path: &Path) -> std::io::Result<Bytes> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() < MIN_MAPPED_LENGTH {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        return Ok(bytes.into());
    }
    // SAFETY: a table's data files are replaced, never changed in place.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file)? }))
}

/// Cuts `length` bytes off the end.
fn split_tail(bytes: &mut Bytes, length: u64) -> Result<Bytes> {
    let start = (bytes.len() as u64).checked_sub(length).ok_or_else(|| corrupt("its tail is cut short"))?;
    Ok(bytes.split_off(start as usize))
}

fn read_postscript(bytes: &mut Bytes) -> Result<PostScript> {
    let starts_right = bytes.starts_with(MAGIC);
    let length = split_tail(bytes, 1)?[0];
    let postscript = split_tail(bytes, length.into()).ok().and_then(|bytes| PostScript::decode(bytes).ok());
    // Hive 0.11 wrote the magic at the start alone.
    let is_orc =
        |postscript: &PostScript| postscript.magic.as_ref().map_or(starts_right, |magic| magic.as_bytes() == MAGIC);
    postscript.filter(|postscript| is_orc(postscript) && postscript.footer_length() > 0).ok_or_else(|| {
        match starts_right {
            true => corrupt("it has no postscript, so it may be cut short"),
            false => Error::execution("not an ORC file"),
        }
    })
}

impl Tail {
    fn read(path: &Path, mut bytes: Bytes) -> Result<Self> {
        let length = bytes.len();
        let is_empty = length == 0;
        let postscript = if is_empty { PostScript::default() } else { read_postscript(&mut bytes)? };
        if postscript.version.first().is_some_and(|&major| major > 0) {
            return Err(Error::execution(format!("ORC version {:?} is not supported", postscript.version)));
        }
        let codec = *Codec::ALL.get(postscript.compression() as usize).ok_or_else(|| {
            Error::execution(format!("ORC compression kind {} is not supported", postscript.compression()))
        })?;
        let block_size =
            postscript.block_size.map_or(DEFAULT_BLOCK_SIZE, |size| (size as usize).min(MAX_BLOCK_SIZE + 1));
        let footer: Footer =
            Stream::new(split_tail(&mut bytes, postscript.footer_length())?, codec, block_size).message()?;
        let metadata_bytes = split_tail(&mut bytes, postscript.metadata_length())?;
        let root = if is_empty { DataType::Struct([].into()) } else { schema::decode(&footer.types)? };
        let stripes = list_stripes(&footer, bytes.len() as u64)?;

        let children = |column: usize| footer.types.iter().skip(column).take(1).flat_map(|node| &node.children);
        let top_level: Vec<_> = children(0).map(|&child| child as usize).collect();
        let (fields, columns, parent) = match &root {
            DataType::Struct(fields) => match (schema::event_row(fields), top_level.split_last()) {
                (Some(row), Some((&parent, events))) => {
                    let columns = children(parent).map(|&child| child as usize).chain(events.iter().copied());
                    (row.to_vec(), columns.collect(), Some(parent))
                }
                _ => (fields.to_vec(), top_level, Some(0)),
            },
            other => (vec![Field::new("_col0", other.clone())], vec![0], None),
        };
        let (path, types, metadata) = (path.into(), schema::column_types(&root), OnceLock::new());
        Ok(Self {
            path,
            length,
            bytes,
            postscript,
            footer,
            codec,
            block_size,
            types,
            fields,
            columns,
            parent,
            stripes,
            metadata_bytes,
            metadata,
        })
    }

    pub fn stream(&self, bytes: Bytes) -> Stream {
        Stream::new(bytes, self.codec, self.block_size)
    }

    pub fn stripe_footer(&self, stripe: usize) -> Result<StripeFooter> {
        let stripe = &self.footer.stripes[stripe];
        let start = (stripe.offset() + stripe.index_length() + stripe.data_length()) as usize;
        self.stream(self.bytes.slice(start..start + stripe.footer_length() as usize)).message()
    }

    /// The statistics of each stripe, which Hive 0.11 did not write.
    pub fn metadata(&self) -> Result<&Metadata> {
        self.metadata.get_or_init(|| self.stream(self.metadata_bytes.clone()).message()).as_ref().map_err(Error::clone)
    }

    pub fn locate(&self, cause: Error) -> Error {
        Error::file(&self.path, cause.message())
    }
}

/// Checks that the stripes lie within the file, and that they hold its rows.
fn list_stripes(footer: &Footer, content_length: u64) -> Result<Vec<Stripe>> {
    let mut first_row = 0u64;
    let mut stripes = Vec::with_capacity(footer.stripes.len());
    for stripe in &footer.stripes {
        let bytes = stripe.index_length().saturating_add(stripe.data_length()).saturating_add(stripe.footer_length());
        if stripe.offset().saturating_add(bytes) > content_length || stripe.rows() > u32::MAX.into() {
            return Err(corrupt("a stripe lies outside the file"));
        }
        stripes.push(Stripe { first_row, rows: stripe.rows(), bytes });
        first_row += stripe.rows();
    }
    if first_row != footer.rows() {
        return Err(corrupt(format_args!("its stripes hold {first_row} rows, not {}", footer.rows())));
    }
    Ok(stripes)
}
