//! Searching, combining and ordering arrays.

use std::cmp::Ordering;

use foldhash::HashSet;
use skep_types::coercion::{common_type, comparison_type};

use super::collections::{FEW, collect};
use crate::Intrinsic;
use crate::prelude::*;

/// Converts an array, and a second argument whose elements or self have the type `other`, to match. They may
/// differ in size, but not in kind. Gives the elements' type.
fn match_elements(call: &mut Call, other: &DataType) -> Result<DataType> {
    let element = call.element(0)?;
    let kind = |of: &DataType| (of.is_text(), of.is_integer(), of.is_floating());
    let is_alike = kind(&element) == kind(other) || *other == DataType::Void;
    let common = common_type(&element, other).filter(|_| is_alike);
    let common = common.ok_or_else(|| call.wrong_type(1, &format!("like the array's elements, {element}")))?;
    call.types[0] = DataType::array(common.clone());
    Ok(common)
}

fn array_and_value(call: &mut Call) -> Result<DataType> {
    call.arity(2, 2)?;
    call.types[1] = match_elements(call, &call.types[1].clone())?;
    Ok(call.types[0].clone())
}

fn two_arrays(call: &mut Call) -> Result<DataType> {
    call.arity(2, 2)?;
    call.types[1] = DataType::array(match_elements(call, &call.element(1)?)?);
    Ok(call.types[0].clone())
}

/// Whether the value is in the array. False, and never NULL, if either is NULL.
#[scalar(takes = "array, value", example = "array_contains(array(1, 2), 2)")]
fn array_contains(call: &mut Call) -> Result<Bound> {
    array_and_value(call)?;
    call.comparable(1)?;
    call.lenient(DataType::Boolean, |arguments, _| {
        Ok(Datum::boolean(!arguments[1].is_null() && arguments[0].as_list().contains(&arguments[1])))
    })
}

/// The array without the elements that equal the value.
#[scalar(takes = "array, value", example = "array_remove(array(1, 2, 1), 1) = array(2)")]
fn array_remove(call: &mut Call) -> Result<Bound> {
    let data_type = array_and_value(call)?;
    call.strict(data_type, |arguments, arena| {
        collect(arguments[0].as_list().iter().copied().filter(|item| *item != arguments[1]), arena)
    })
}

/// The first of each set of equal items.
fn distinct<'a>(items: impl Iterator<Item = Datum<'a>>, arena: &'a Arena) -> Result<Datum<'a>> {
    let (mut kept, mut later) = (ArenaVec::new_in(arena), HashSet::default());
    for item in items {
        if !kept[..kept.len().min(FEW)].contains(&item) && (kept.len() < FEW || later.insert(item)) {
            kept.push(item);
        }
    }
    Ok(Datum::list(kept.into_bump_slice()))
}

/// The array without repeats.
#[scalar(takes = "array", example = "array_distinct(array(2, 1, 2)) = array(2, 1)")]
fn array_distinct(call: &mut Call) -> Result<Bound> {
    call.arity(1, 1)?;
    let data_type = DataType::array(call.element(0)?);
    call.strict(data_type, |arguments, arena| distinct(arguments[0].as_list().iter().copied(), arena))
}

/// The elements of either array, without repeats.
#[scalar(takes = "array, other", example = "array_union(array(1, 2), array(2, 3)) = array(1, 2, 3)")]
fn array_union(call: &mut Call) -> Result<Bound> {
    let data_type = two_arrays(call)?;
    call.strict(data_type, |arguments, arena| distinct(arguments.iter().flat_map(|it| it.as_list()).copied(), arena))
}

/// The elements that are in both arrays, without repeats.
#[scalar(takes = "array, other", example = "array_intersect(array(1, 2), array(2, 3)) = array(2)")]
fn array_intersect(call: &mut Call) -> Result<Bound> {
    select_by_membership(call, true)
}

/// The elements that are not in the other array, without repeats.
#[scalar(takes = "array, other", example = "array_except(array(1, 2), array(2, 3)) = array(1)")]
fn array_except(call: &mut Call) -> Result<Bound> {
    select_by_membership(call, false)
}

fn select_by_membership(call: &mut Call, wanted: bool) -> Result<Bound> {
    let data_type = two_arrays(call)?;
    call.strict(data_type, move |arguments, arena| {
        let other = arena.alloc_slice_copy(arguments[1].as_list());
        other.sort_unstable();
        distinct(arguments[0].as_list().iter().copied().filter(|it| other.binary_search(it).is_ok() == wanted), arena)
    })
}

/// The least element that is not NULL.
#[scalar(takes = "array", example = "array_min(array(2, NULL, 1)) = 1")]
fn array_min(call: &mut Call) -> Result<Bound> {
    extreme_element(call, Ordering::Less)
}

/// The greatest element.
#[scalar(takes = "array", example = "array_max(array(2, NULL, 1)) = 2")]
fn array_max(call: &mut Call) -> Result<Bound> {
    extreme_element(call, Ordering::Greater)
}

fn extreme_element(call: &mut Call, wanted: Ordering) -> Result<Bound> {
    call.arity(1, 1)?;
    call.comparable(0)?;
    call.strict(call.element(0)?, move |arguments, _| nullable(extreme(arguments[0].as_list(), wanted)))
}

#[inline]
fn extreme<'a>(items: &[Datum<'a>], wanted: Ordering) -> Option<Datum<'a>> {
    let values = items.iter().copied().filter(|item| !item.is_null());
    values.reduce(|best, next| if next.cmp(&best) == wanted { next } else { best })
}

/// The least of the values. NULL if any is NULL.
#[scalar(takes = "value, value, ...", example = "least(3, 1, 2) = 1")]
fn least(call: &mut Call) -> Result<Bound> {
    extreme_argument(call, Ordering::Less)
}

/// The greatest of the values. NULL if any is NULL.
#[scalar(takes = "value, value, ...", example = "greatest('a', 'c', 'b') = 'c'")]
fn greatest(call: &mut Call) -> Result<Bound> {
    extreme_argument(call, Ordering::Greater)
}

fn extreme_argument(call: &mut Call, wanted: Ordering) -> Result<Bound> {
    call.arity(2, ANY)?;
    (0..call.count()).try_for_each(|at| call.primitive(at))?;
    let common = call.unify_by(0..call.count(), comparison_type)?;
    if common.integer_range().is_some_and(|(_, greatest)| greatest <= i64::MAX.into()) {
        return Ok(Bound::Inline(common, if wanted.is_lt() { Intrinsic::Least } else { Intrinsic::Greatest }));
    }
    if common.integer_range().is_some() {
        return call.strict(common, move |arguments, _| {
            let values = arguments.iter().map(|value| value.as_wide());
            nullable(if wanted.is_lt() { values.min() } else { values.max() }.map(Datum::wide))
        });
    }
    call.strict(common, move |arguments, _| nullable(extreme(arguments, wanted)))
}

/// `length` elements from `start`, which counts from 0. Empty if the array does not have them all.
#[scalar(takes = "array, start, length", example = "array_slice(array(1, 2, 3), 1, 2) = array(2, 3)")]
fn array_slice(call: &mut Call) -> Result<Bound> {
    call.arity(3, 3)?;
    (1..3).try_for_each(|at| call.require(at, "an integer", DataType::is_integer))?;
    call.strict(DataType::array(call.element(0)?), |arguments, _| {
        let rest = arguments[0].as_list().get(arguments[1].as_int() as usize..);
        Ok(Datum::list(rest.and_then(|rest| rest.get(..arguments[2].as_int() as usize)).unwrap_or(&[])))
    })
}

/// Joins the elements as text. Those that are NULL are left out, or else shown as `null_text`.
#[scalar(takes = "array, separator[, null_text]", example = "array_join(array(1, NULL, 2), '-', '?') = '1-?-2'")]
fn array_join(call: &mut Call) -> Result<Bound> {
    call.arity(2, 3)?;
    let (element, zone) = (call.element(0)?, call.environment.zone.clone());
    (1..call.count()).try_for_each(|at| call.text(at).map(drop))?;
    call.lenient(DataType::String, move |arguments, arena| {
        let (items, separator) = (arguments[0].as_list(), arguments[1]);
        let (mut out, null_text) = (StringWriter::new(arena), arguments.get(2).and_then(|text| text.non_null()));
        for (at, &item) in items.iter().filter(|item| !item.is_null() || null_text.is_some()).enumerate() {
            out.reserve(separator.as_bytes().len())?;
            out.push_str(if at > 0 { separator.as_text() } else { "" });
            match null_text {
                Some(null_text) if item.is_null() => out.push_str(null_text.as_text()),
                _ => skep_types::text::write(&mut out, item, &element, &zone),
            }
        }
        let joined = skep_types::text::valid_utf8(out.finish().as_bytes(), arena);
        nullable((!items.is_empty() && !separator.is_null()).then(|| Datum::text(joined)))
    })
}

/// The array in ascending order, with NULLs first.
#[scalar(takes = "array", example = "sort_array(array(2, 1)) = array(1, 2)")]
fn sort_array(call: &mut Call) -> Result<Bound> {
    call.arity(1, 1)?;
    match call.element(0)? {
        DataType::Union(_) => Err(call.wrong_type(0, "an array of values with an order")),
        element if call.comparable(0).is_err() => call.strict(call.types[0].clone(), move |arguments, arena| {
            let sorted = arena.alloc_slice_copy(arguments[0].as_list());
            sorted.sort_by_cached_key(|&item| sort_key(item, &element, arena));
            Ok(Datum::list(sorted))
        }),
        element => call.strict(DataType::array(element), |arguments, arena| {
            let sorted = arena.alloc_slice_copy(arguments[0].as_list());
            sorted.sort_unstable();
            Ok(Datum::list(sorted))
        }),
    }
}

/// What a value with maps in it sorts by. Maps go by their sizes, and then by their entries in the order of the keys.
fn sort_key<'a>(datum: Datum<'a>, data_type: &DataType, arena: &'a Arena) -> Datum<'a> {
    let items = datum.as_list();
    let part = |at: usize| match data_type {
        DataType::Array(element) => sort_key(items[at], element, arena),
        DataType::Map(key, value) => sort_key(items[at], [key, value][at % 2], arena),
        DataType::Struct(fields) => sort_key(items[at], &fields[at].data_type, arena),
        _ => items[at],
    };
    let parts = arena.alloc_slice_fill_with(items.len(), part);
    match data_type {
        _ if !datum.is_list() => datum,
        DataType::Map(..) => {
            parts.as_chunks_mut::<2>().0.sort_unstable();
            Datum::list(arena.alloc([Datum::int(items.len() as i64), Datum::list(parts)]))
        }
        _ => Datum::list(parts),
    }
}

/// An array of structs in the order of the named fields. A last argument may be `'ASC'` or `'DESC'`.
#[scalar(
    takes = "array, field, ...[, direction]",
    example = "sort_array_by(array(struct(1), struct(2)), 'col1', 'DESC')[0].col1 = 2"
)]
fn sort_array_by(call: &mut Call) -> Result<Bound> {
    call.arity(2, ANY)?;
    let DataType::Struct(fields) = call.element(0)? else { return Err(call.wrong_type(0, "an array of structs")) };
    let mut names =
        (1..call.count()).map(|at| Ok(call.constant_text(at)?.trim().to_lowercase())).collect::<Result<Vec<_>>>()?;
    let direction = if names.len() > 1 { names.pop_if(|last| last == "asc" || last == "desc") } else { None };
    let position = |name: &String| {
        let missing = || call.wrong(&format!("found no field named {name}"));
        fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)).ok_or_else(missing)
    };
    let keys = names.iter().map(position).collect::<Result<Vec<_>>>()?;
    let descends = direction.is_some_and(|direction| direction == "desc");
    call.strict(call.types[0].clone(), move |arguments, arena| {
        let sorted = arena.alloc_slice_copy(arguments[0].as_list());
        sorted.sort_by(|left, right| {
            let order =
                keys.iter().map(|&at| left.as_list().get(at)).cmp(keys.iter().map(|&at| right.as_list().get(at)));
            if descends { order.reverse() } else { order }
        });
        Ok(Datum::list(sorted))
    })
}
