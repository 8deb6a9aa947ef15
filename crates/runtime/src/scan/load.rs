//! Gives a batch of one column in its form: in place if the file already has that form, else converted.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;
use skep_codegen::{Format, Kind};
use skep_column::{Column, Encoding, Packed, Scale};
use skep_types::{Arena, Datum, Error, Result};

use super::form::Form;
use super::keys::recode_keys;
use super::pack::{broken_promise, pack};
use super::passed::SPARSE;
use super::vector::{Lane, prefetch_next_batch, with_lane};
use crate::drive::BATCH_ROWS;

static NO_NULLS: [u8; BATCH_ROWS] = [0; BATCH_ROWS];

/// One worker's room for one column's converted batch.
#[derive(Default)]
pub struct Loader {
    values: Vec<u128>,
    flags: Vec<u8>,
}

/// The rows to load.
pub struct Batch<'a> {
    pub part: usize,
    pub rows: Range<usize>,
    /// Positions within `rows`. The others may be left as anything.
    pub selection: Option<&'a [u16]>,
    pub arena: &'a Arena,
}

impl Loader {
    /// The addresses of the values and of the NULL flags.
    pub fn load(&mut self, form: &Form, column: &Column, batch: &Batch<'_>) -> Result<[*const u8; 2]> {
        let stored = match column {
            Column::Constant(_) | Column::Computed(_) => None,
            Column::Arrow(array)
                if let (Format::Packed(scale), Kind::Code(dictionary)) = (form.slot.format, &form.slot.shape.kind) =>
            {
                self.values.resize(BATCH_ROWS, 0);
                let codes = (&**dictionary, &form.recodings[batch.part][..]);
                with_lane!(scale.width(), L => {
                    recode_keys::<L>(array, &batch.rows, codes, scale, cast_slice_mut(&mut self.values))?;
                });
                Some([self.values.as_ptr().cast(), NO_NULLS.as_ptr()])
            }
            Column::Arrow(array) => self.in_place(form, array, batch)?,
            Column::Encoded(encoded) => match (encoded.encoding(), form.slot.format) {
                (Encoding::Plain(array), _) => self.in_place(form, array, batch)?,
                (Encoding::Integers(packed) | Encoding::Strings(packed, _), Format::Packed(scale)) => {
                    Some([self.recode(packed, scale, form.recodings.get(batch.part), batch), NO_NULLS.as_ptr()])
                }
                _ => None,
            },
        };
        Ok(stored.unwrap_or_else(|| self.convert(form, column, batch)))
    }

    fn in_place(&mut self, form: &Form, array: &ArrayRef, batch: &Batch<'_>) -> Result<Option<[*const u8; 2]>> {
        let (format, rows) = (form.slot.format, &batch.rows);
        let is_packed = matches!((format, &form.slot.shape.kind), (Format::Packed(_), Kind::Int { .. }));
        let is_in_place = !matches!(format, Format::Packed(_) | Format::Datum)
            && array.data_type().primitive_width() == Some(format.width());
        if !is_packed && !is_in_place {
            return Ok(None);
        }
        let mut flags = &NO_NULLS[..];
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            if !form.slot.shape.nullable {
                return Err(broken_promise());
            }
            self.flags.clear();
            self.flags.extend(nulls.inner().slice(rows.start, rows.len()).iter().map(|is_valid| u8::from(!is_valid)));
            flags = &self.flags;
        }
        if let Format::Packed(scale) = format {
            self.values.resize(BATCH_ROWS, 0);
            return pack(array, rows, flags, scale, &mut self.values)
                .map(|()| Some([self.values.as_ptr().cast(), NO_NULLS.as_ptr()]));
        }
        let data = array.to_data();
        let values = &data.buffers()[0][(data.offset() + rows.start) * format.width()..][..rows.len() * format.width()];
        // Kernels index arrays by values, trusting their range.
        if let (Format::Signed(8), &Kind::Int { max, .. }) = (format, &form.slot.shape.kind)
            && max < i64::MAX.into()
            && exceeds(cast_slice(values), flags, max as u64)
        {
            return Err(Error::execution("a file holds a decimal with more digits than its column allows"));
        }
        Ok(Some([values.as_ptr(), flags.as_ptr()]))
    }

    fn recode(&mut self, packed: &Packed, to: Scale, recoding: Option<&Vec<u32>>, batch: &Batch<'_>) -> *const u8 {
        let (from, rows) = (packed.scale, &batch.rows);
        let codes = &packed.codes[rows.start * from.width()..rows.end * from.width()];
        let recoding = recoding.filter(|recoding| !recoding.is_empty());
        if recoding.is_none() && from.reads_as(to) {
            return codes.as_ptr();
        }
        self.values.resize(BATCH_ROWS, 0);
        with_lane!(from.width(), From => with_lane!(to.width(), To => {
            let (codes, out) = (cast_slice::<u8, From>(codes), cast_slice_mut::<u128, To>(&mut self.values));
            match recoding {
                None => rescale(codes, out, from, to, batch.selection),
                Some(recoding) => map_codes(codes, out, batch.selection, |code| {
                    To::narrow(recoding.get(code.widen() as usize).map_or(to.top_code(), |&code| code.into()))
                }),
            }
        }));
        self.values.as_ptr().cast()
    }

    /// The general way, a value at a time.
    fn convert(&mut self, form: &Form, column: &Column, batch: &Batch<'_>) -> [*const u8; 2] {
        self.values.resize(BATCH_ROWS, 0);
        if form.slot.format == Format::Datum {
            // SAFETY: a datum is 16 bytes, and any bits make an integer.
            batch.visit(column, |at, datum| self.values[at] = unsafe { std::mem::transmute::<Datum<'_>, u128>(datum) });
            return [self.values.as_ptr().cast(), NO_NULLS.as_ptr()];
        }
        self.flags.resize(BATCH_ROWS, 0);
        let bits = |datum: Datum<'_>| match form.slot.format {
            Format::Packed(scale) if datum.is_bytes() => {
                scale.encode(Some(form.recodings[batch.part][0].into())).into()
            }
            Format::Packed(scale) => scale.encode(datum.non_null().map(Datum::as_int)).into(),
            Format::Float32 => (datum.as_float() as f32).to_bits().into(),
            _ => datum.as_wide() as u128,
        };
        let width = form.slot.format.width();
        let out: &mut [u8] = cast_slice_mut(&mut self.values);
        match column {
            Column::Constant(value) if width <= size_of::<u64>() => {
                with_lane!(width, L => cast_slice_mut(out)[..BATCH_ROWS].fill(L::narrow(bits(value.datum(batch.arena)) as u64)));
                self.flags.fill(value.is_null().into());
            }
            _ => batch.visit(column, |at, datum| {
                out[at * width..][..width].copy_from_slice(&bits(datum).to_le_bytes()[..width]);
                self.flags[at] = datum.is_null().into();
            }),
        }
        [self.values.as_ptr().cast(), self.flags.as_ptr()]
    }
}

impl Batch<'_> {
    #[inline]
    fn visit(&self, column: &Column, mut visit: impl FnMut(usize, Datum<'_>)) {
        let start = self.rows.start;
        let visit = |row, datum| visit(row - start, datum);
        match self.selection {
            Some(selection) => column.for_each(selection.iter().map(|&at| start + usize::from(at)), self.arena, visit),
            None => column.for_each(self.rows.clone(), self.arena, visit),
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn rescale<From: Lane, To: Lane>(codes: &[From], out: &mut [To], from: Scale, to: Scale, selection: Option<&[u16]>) {
    let (factor, first) = (To::narrow(from.step / to.step), To::narrow(to.encode(Some(from.base))));
    let (max_code, null) = (From::narrow(from.max_code), To::narrow(to.top_code()));
    let recode = |code: From| if code > max_code { null } else { To::narrow(code.widen()).times_plus(factor, first) };
    map_codes(codes, out, selection, recode);
}

/// Skips the rows that are not selected, if they are nearly all.
#[inline(always)]
fn map_codes<From: Lane, To: Lane>(
    codes: &[From],
    out: &mut [To],
    selection: Option<&[u16]>,
    map: impl Fn(From) -> To,
) {
    if let Some(selection) = selection.filter(|selection| selection.len() * SPARSE < codes.len()) {
        return selection.iter().map(|&at| usize::from(at)).for_each(|at| out[at] = map(codes[at]));
    }
    let ((blocks, rest), (out_blocks, out_rest)) = (codes.as_chunks::<64>(), out[..codes.len()].as_chunks_mut::<64>());
    for (block, out) in blocks.iter().zip(out_blocks) {
        prefetch_next_batch(block);
        out.iter_mut().zip(block).for_each(|(out, &code)| *out = map(code));
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, &code)| *out = map(code));
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn exceeds(values: &[i64], null_flags: &[u8], limit: u64) -> bool {
    values
        .iter()
        .zip(null_flags)
        .fold(false, |found, (value, &null)| found | ((value.unsigned_abs() > limit) & (null == 0)))
}
