//! Assembles structs, lists and maps from their leaves' repetition and definition levels.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int32Array, ListArray, MapArray, StructArray, new_empty_array, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType as ArrowType};
use skep_types::{Error, Result};

use super::chunk::{Chunk, Decoded};
use super::schema::{Node, Shape};
use crate::BATCH_ROWS;
use crate::bounds::take;
use crate::strings::without_views;
use crate::wire::corrupt;

pub struct NestedColumn<'a> {
    node: &'a Node,
    leaves: Vec<LeafReader<'a>>,
}

struct LeafReader<'a> {
    chunk: Chunk<'a>,
    page: Option<Decoded>,
    left_in_page: usize,
    /// Decoded, and not yet handed out.
    levels: Vec<Level>,
    values: Vec<ArrayRef>,
}

#[derive(Clone, Copy)]
struct Level {
    repetition: i32,
    definition: i32,
}

/// A leaf's part of a batch. It has a value for each level that is fully defined.
struct Entries {
    levels: Vec<Level>,
    values: ArrayRef,
}

fn mismatch(cause: ArrowError) -> Error {
    corrupt(&format!("the parts of a nested column do not agree ({cause})"))
}

impl<'a> NestedColumn<'a> {
    /// `chunks` are those of the node's leaves, in order.
    pub fn new(node: &'a Node, chunks: Vec<Chunk<'a>>) -> Self {
        let reader = |chunk| LeafReader { chunk, page: None, left_in_page: 0, levels: Vec::new(), values: Vec::new() };
        Self { node, leaves: chunks.into_iter().map(reader).collect() }
    }

    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let entries = self.leaves.iter_mut().map(|leaf| leaf.read(rows)).collect::<Result<Vec<_>>>()?;
        let array = assemble(self.node, &mut entries.as_slice(), Level { repetition: 0, definition: 0 }, rows)?;
        if array.len() == rows { Ok(array) } else { Err(corrupt("a nested column has the wrong number of rows")) }
    }
}

impl LeafReader<'_> {
    fn read(&mut self, rows: usize) -> Result<Entries> {
        // A row is whole only once the next has begun, or the chunk has ended.
        let (mut end, mut begun) = (0, 0);
        while end < self.levels.len() || self.decode_more()? {
            if self.levels[end].repetition == 0 {
                if begun == rows {
                    break;
                }
                begun += 1;
            }
            end += 1;
        }
        let levels: Vec<_> = self.levels.drain(..end).collect();
        let leaf = self.chunk.leaf();
        let present = levels.iter().filter(|level| level.definition == leaf.max_definition).count();
        let values = match self.values.as_slice() {
            [] => new_empty_array(&leaf.data_type.to_arrow()),
            pieces => {
                arrow_select::concat::concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(mismatch)?
            }
        };
        self.values = vec![values.slice(present, values.len() - present)];
        Ok(Entries { levels, values: values.slice(0, present) })
    }

    /// False at the chunk's end.
    fn decode_more(&mut self) -> Result<bool> {
        while self.left_in_page == 0 {
            let Some(page) = self.chunk.pages.next_data_page()? else { return Ok(false) };
            (self.page, self.left_in_page) = (Some(self.chunk.decode(&page)?), page.values);
        }
        let Some(page) = &mut self.page else { return Ok(false) };
        let count = self.left_in_page.min(BATCH_ROWS);
        self.left_in_page -= count;
        let [mut repetitions, mut definitions] = [vec![0; count], vec![0; count]];
        for (stream, levels) in [(&mut page.repetitions, &mut repetitions), (&mut page.definitions, &mut definitions)] {
            if let Some(stream) = stream {
                stream.read(count, levels)?;
            }
        }
        let present = definitions.iter().filter(|&&level| level == self.chunk.leaf().max_definition).count();
        let levels = repetitions.into_iter().zip(definitions);
        self.levels.extend(levels.map(|(repetition, definition)| Level { repetition, definition }));
        let mut keys = Vec::new();
        self.values.push(without_views(match page.next_values(present, &mut keys)? {
            Some(start) => page.values.slice(start, present),
            None => take(&page.values, &keys.into())?,
        }));
        Ok(true)
    }
}

/// Takes the node's leaves off the front of `leaves`. `within` are the levels of the nearest list around it, which
/// say which entries start one of its `slots`.
fn assemble(node: &Node, leaves: &mut &[Entries], within: Level, slots: usize) -> Result<ArrayRef> {
    let arrow_type = node.field.data_type.to_arrow();
    let mut own = Vec::new();
    node.leaves(&mut own);
    let (Some(leaf), [Entries { levels, values }, rest @ ..]) = (own.first(), *leaves) else {
        return Ok(new_null_array(&arrow_type, slots));
    };
    let starts = |level: &Level, of: Level| level.repetition <= of.repetition && level.definition >= of.definition;
    let definitions = levels.iter().filter(|level| starts(level, within)).map(|level| level.definition);
    let nulls: NullBuffer = definitions.map(|definition| definition >= node.definition).collect();
    let count = nulls.len();
    let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
    match (&node.shape, arrow_type) {
        (Shape::Leaf(_), arrow_type) => {
            *leaves = rest;
            if count == values.len() && nulls.is_none() {
                return Ok(values.clone());
            }
            let mut positions = Vec::with_capacity(count);
            let mut next = 0;
            for level in levels {
                let present = level.definition == leaf.max_definition;
                if starts(level, within) {
                    positions.push(present.then_some(next));
                }
                next += i32::from(present);
            }
            if values.is_empty() {
                Ok(new_null_array(&arrow_type, count))
            } else {
                take(values, &Int32Array::from(positions))
            }
        }
        (Shape::Struct(children), ArrowType::Struct(fields)) => {
            let arrays = children.iter().map(|child| assemble(child, leaves, within, count)).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(fields, arrays, nulls, count).map_err(mismatch)?))
        }
        (Shape::List { repetition, element }, arrow_type) => {
            let inner = Level { repetition: *repetition, definition: node.definition + 1 };
            let (mut offsets, mut elements) = (Vec::with_capacity(count + 1), 0);
            for level in levels {
                if starts(level, within) {
                    offsets.push(elements);
                }
                elements += i32::from(starts(level, inner));
            }
            offsets.push(elements);
            let offsets = OffsetBuffer::new(offsets.into());
            let elements = assemble(element, leaves, inner, elements as usize)?;
            match (arrow_type, elements.as_any().downcast_ref::<StructArray>().cloned()) {
                (ArrowType::Map(ref entry, _), Some(pairs)) if let ArrowType::Struct(fields) = entry.data_type() => {
                    let pairs =
                        StructArray::try_new(fields.clone(), pairs.columns().to_vec(), None).map_err(mismatch)?;
                    Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, pairs, nulls, false).map_err(mismatch)?))
                }
                (ArrowType::List(item), _) => {
                    Ok(Arc::new(ListArray::try_new(item, offsets, elements, nulls).map_err(mismatch)?))
                }
                _ => Err(Error::internal("a list of another type")),
            }
        }
        (Shape::Struct(_), _) => Err(Error::internal("a struct of another type")),
    }
}
