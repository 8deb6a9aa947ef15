//! Reading a file itself, with the columns that it does not hold added.

use std::sync::Arc;

use skep_column::{ArrayBuilder, Bounds, Column, Segment, Segments, Split};
use skep_formats::{BLOCK_OFFSET, Splits};
use skep_types::{Arena, Result, Value};

use super::{ListedFile, Reader, Schema, Wanted};

/// Where one of a scan's columns comes from. An `index` is among the columns that the format gives.
enum Origin {
    Read { index: usize },
    Converted { index: usize, position: usize },
    Constant(Value),
}

impl Reader {
    pub(crate) fn splits(&self, file: &ListedFile, wanted: &[Wanted]) -> Result<Splits> {
        let schema = &file.schema;
        let mut positions = Vec::new();
        let mut origin = |&wanted| {
            if let Some(value) = file.constant(wanted) {
                return Origin::Constant(value);
            }
            let position = if let Wanted::Data(position) = wanted { position } else { BLOCK_OFFSET };
            let index = positions.iter().position(|&known| known == position).unwrap_or_else(|| {
                positions.push(position);
                positions.len() - 1
            });
            if position != BLOCK_OFFSET && schema.converts(position) {
                Origin::Converted { index, position }
            } else {
                Origin::Read { index }
            }
        };
        let origins: Arc<[Origin]> = wanted.iter().map(&mut origin).collect();
        let splits = schema.format.open(self.lease.source(&file.file), &schema.stored, &positions)?;
        let bucket = self.known_bucket(file, wanted);
        if bucket.is_none()
            && origins.iter().enumerate().all(|(at, origin)| matches!(origin, Origin::Read { index } if *index == at))
        {
            return Ok(splits);
        }
        let complete = |inner| {
            Arc::new(Completed { inner, origins: origins.clone(), schema: schema.clone(), bucket: bucket.clone() }) as _
        };
        Ok(splits.into_iter().map(complete).collect())
    }

    fn known_bucket(&self, file: &ListedFile, wanted: &[Wanted]) -> Option<(usize, Vec<usize>)> {
        let bucketing = file.schema.bucketing.as_ref()?;
        let column = |&position| wanted.iter().position(|wanted| *wanted == Wanted::Data(position));
        let columns = bucketing.positions.iter().map(column).collect::<Option<_>>()?;
        let (bucket, note) = bucketing.claim(&file.file, &file.schema)?;
        self.cache().has_note(&file.file, note).then_some((bucket, columns))
    }
}

struct Completed {
    inner: Arc<dyn Split>,
    origins: Arc<[Origin]>,
    schema: Arc<Schema>,
    /// The bucket that the file is known to hold, and where the scan has the bucket columns.
    bucket: Option<(usize, Vec<usize>)>,
}

impl Completed {
    fn complete(&self, segment: Segment) -> Result<Segment> {
        let column = |origin: &Origin| match *origin {
            Origin::Read { index } => Ok(segment.columns[index].clone()),
            Origin::Constant(ref value) => Ok(Column::Constant(value.clone())),
            Origin::Converted { index, position } => {
                let (from, to) = (&self.schema.stored[position].data_type, &self.schema.types[position]);
                let (arena, mut converted) = (Arena::new(), ArrayBuilder::new(to));
                segment.columns[index].for_each(0..segment.rows, &arena, |_, datum| {
                    converted.push(skep_types::cast(datum, from, to, &self.schema.zone, &arena));
                });
                converted.finish().map(Column::Arrow)
            }
        };
        Ok(Segment { columns: self.origins.iter().map(column).collect::<Result<_>>()?, ..segment })
    }
}

impl Split for Completed {
    fn estimated_rows(&self) -> u64 {
        self.inner.estimated_rows()
    }

    fn read<'a>(&'a self, bounds: &[Bounds]) -> Result<Segments<'a>> {
        if let (Some(bucketing), Some((bucket, columns))) = (&self.schema.bucketing, &self.bucket)
            && bucketing.bucket_within(bounds, columns).is_some_and(|wanted| wanted != *bucket)
        {
            return Ok(Box::new(std::iter::empty()));
        }
        let renumber = |bounds: &Bounds| match self.origins[bounds.column] {
            Origin::Read { index } => Some(Bounds { column: index, ..bounds.clone() }),
            _ => None,
        };
        let bounds: Vec<_> = bounds.iter().filter_map(renumber).collect();
        Ok(Box::new(self.inner.read(&bounds)?.map(|segment| self.complete(segment?))))
    }
}
