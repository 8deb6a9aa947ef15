//! LIKE and regular expressions.

use crate::pattern::like::Like;
use crate::prelude::*;

/// Whether the whole text fits the pattern, in which `%` is any run of characters and `_` is any one.
#[scalar(usage = "text LIKE pattern", example = "'honey' LIKE 'h_n%'", example = r"'a' NOT LIKE '\\_'")]
fn like(call: &mut Call) -> Result<Bound> {
    call.arity(2, 3)?;
    call.text(0)?;
    if call.count() == 3 {
        call.text(1)?;
        call.text(2)?;
        let escape = call.constant_text(2)?.parse().map_err(|_| call.wrong("takes one character after ESCAPE"))?;
        let constant = call.constant(1).and_then(|pattern| Some(Like::new(pattern.as_text()?, Some(escape))));
        return call.strict(DataType::Boolean, move |arguments, _| {
            Ok(Datum::boolean(match &constant {
                Some(pattern) => pattern.matches(arguments[0].as_bytes()),
                None => Like::new(arguments[1].as_text(), Some(escape)).matches(arguments[0].as_bytes()),
            }))
        });
    }
    let pattern = call.digest::<Like>(1)?;
    call.strict(DataType::Boolean, move |arguments, _| {
        Ok(Datum::boolean(pattern.read(arguments[1])?.matches(arguments[0].as_bytes())))
    })
}

/// Whether the text fits at least one of the patterns.
#[scalar(usage = "text LIKE ANY (pattern, ...)", example = "'wax' LIKE ANY ('h%', 'w%')")]
fn likeany(call: &mut Call) -> Result<Bound> {
    like_until(call, true)
}

/// Whether the text fits every pattern.
#[scalar(usage = "text LIKE ALL (pattern, ...)", example = "'wax' LIKE ALL ('w%', '%x')")]
fn likeall(call: &mut Call) -> Result<Bound> {
    like_until(call, false)
}

/// Tries patterns until one gives `decisive`, with SQL's logic for those that are NULL.
fn like_until(call: &mut Call, decisive: bool) -> Result<Bound> {
    call.arity(2, ANY)?;
    (0..call.count()).try_for_each(|at| call.only_text(at).map(drop))?;
    let patterns = (1..call.count()).map(|at| call.digest::<Like>(at)).collect::<Result<Vec<_>>>()?;
    call.lenient(DataType::Boolean, move |arguments, _| {
        let mut undecided = Datum::boolean(!decisive);
        for (pattern, &source) in patterns.iter().zip(&arguments[1..]) {
            if source.is_null() || arguments[0].is_null() {
                undecided = Datum::NULL;
            } else if pattern.read(source)?.matches(arguments[0].as_bytes()) == decisive {
                return Ok(Datum::boolean(decisive));
            }
        }
        Ok(undecided)
    })
}
