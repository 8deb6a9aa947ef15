//! Finding, replacing and comparing within text.

use skep_types::coercion::comparison_type;
use skep_types::text::{Sink, char_offset};

use crate::pattern::like::find;
use crate::prelude::*;
use crate::value::char_count;

/// The byte offsets at which `part` starts, from `start` on. They may overlap.
#[inline]
fn occurrences(text: &[u8], part: &[u8], mut start: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = start + find(text.get(start..).filter(|rest| !rest.is_empty())?, part)?;
        start = at + text[at].leading_ones().max(1) as usize;
        Some(at)
    })
}

/// Where `part` is in the text, counting from 1, or 0. A negative `start` searches backwards from the end.
#[scalar(
    takes = "text, part[, start][, occurrence]",
    example = "instr('banana', 'an') = 2",
    example = "instr('banana', 'a', -1, 2) = 4"
)]
fn instr(call: &mut Call) -> Result<Bound> {
    call.arity(2, 4)?;
    (0..2).try_for_each(|at| call.text(at).map(drop))?;
    (2..call.count()).try_for_each(|at| call.bigint(at).map(drop))?;
    if call.constant(3).and_then(|occurrence| occurrence.as_int()).is_some_and(|occurrence| occurrence < 1) {
        return Err(call.wrong("counts occurrences from 1"));
    }
    call.strict(DataType::Int, |arguments, _| {
        let [start, occurrence] = [2, 3].map(|at| arguments.get(at).map_or(1, |given| given.as_int()));
        let place = || place_of(arguments[0].as_text(), arguments[1].as_text(), start, occurrence as usize);
        nullable((occurrence > 0).then(|| Datum::int(place().into())))
    })
}

#[inline]
fn place_of(text: &str, part: &str, start: i64, occurrence: usize) -> i32 {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    let found = match start {
        0 => None,
        1.. => occurrences(text, part, char_offset(text, start as usize - 1)).nth(occurrence - 1),
        _ => char_count(text).checked_sub(start.unsigned_abs() as usize).and_then(|last| {
            (0..=char_offset(text, last)).rev().filter(|&at| text[at..].starts_with(part)).nth(occurrence - 1)
        }),
    };
    found.map_or(0, |at| char_count(&text[..at]) as i32 + 1)
}

/// Where `part` first is in the text from `start` on, counting from 1, or 0.
#[scalar(synonyms = "position", takes = "part, text[, start]", example = "locate('an', 'banana', 3) = 4")]
fn locate(call: &mut Call) -> Result<Bound> {
    call.arity(2, 3)?;
    call.text(0)?;
    call.text(1)?;
    if call.count() == 3 {
        call.primitive(2)?;
        call.types[2] = DataType::Int;
    }
    call.lenient(DataType::Int, |arguments, _| {
        let (part, text) = (arguments[0].as_bytes(), arguments[1].as_bytes());
        let start = arguments.get(2).map_or(1, |start| start.non_null().map_or(0, Datum::as_int));
        let skipped = usize::try_from(start - 1).ok().filter(|&skipped| skipped == 0 || skipped <= char_count(text));
        let found =
            skipped.map(|count| char_offset(text, count)).and_then(|from| Some(from + find(&text[from..], part)?));
        let place = found.map_or(0, |at| char_count(&text[..at]) as i64 + 1);
        nullable((!arguments[0].is_null() && !arguments[1].is_null()).then_some(Datum::int(place)))
    })
}

/// The text before the `count`th delimiter, or for a negative count the text after that one from the end.
#[scalar(example = "substring_index('a.b.c', '.', 2) = 'a.b'", example = "substring_index('a.b.c', '.', -1) = 'c'")]
fn substring_index<'a>(text: &'a str, delimiter: &str, count: i32) -> &'a str {
    let skipped = (count.unsigned_abs() as usize).saturating_sub(1);
    match count {
        _ if count == 0 || delimiter.is_empty() => "",
        1.. => occurrences(text.as_bytes(), delimiter.as_bytes(), 0).nth(skipped).map_or(text, |at| &text[..at]),
        _ => {
            let places = memchr::memrchr_iter(delimiter.as_bytes()[0], text.as_bytes());
            let found = places.filter(|&at| text[at..].starts_with(delimiter)).nth(skipped);
            found.map_or(text, |at| &text[at + delimiter.len()..])
        }
    }
}

/// The place of a value in a list with commas, counting from 1, or 0.
#[scalar(example = "find_in_set('b', 'a,b,c') = 2")]
fn find_in_set(value: &str, list: &str) -> i32 {
    list.as_bytes().split(|&byte| byte == b',').position(|item| item == value.as_bytes()).map_or(0, |at| at as i32 + 1)
}

/// Which of the choices is the first to equal the value, counting from 1, or 0.
#[scalar(takes = "value, choice, ...", example = "field('b', 'a', 'b') = 2")]
fn field(call: &mut Call) -> Result<Bound> {
    call.arity(2, ANY).map_err(|error| error.with_code(10014))?;
    (0..call.count()).try_for_each(|at| call.primitive(at))?;
    // Values of different kinds of type are never equal here.
    let kind = std::mem::discriminant(&call.types[0]);
    let alike: Vec<_> = (0..call.count()).filter(|&at| std::mem::discriminant(&call.types[at]) == kind).collect();
    call.unify_by(alike.iter().copied(), comparison_type)?;
    call.lenient(DataType::Int, move |arguments, _| {
        let found = alike[1..].iter().find(|&&at| !arguments[0].is_null() && arguments[at] == arguments[0]);
        Ok(Datum::int(found.map_or(0, |&at| at as i64)))
    })
}

/// The `n`th of the texts, counting from 1.
#[scalar(takes = "n, text, ...", example = "elt(2, 'a', 'b') = 'b'")]
fn elt(call: &mut Call) -> Result<Bound> {
    call.arity(2, ANY)?;
    call.primitive(0)?;
    call.types[0] = DataType::Int;
    (1..call.count()).try_for_each(|at| call.text(at).map(drop))?;
    call.lenient(DataType::String, |arguments, _| {
        let place = arguments[0].non_null().map(Datum::as_int).filter(|&place| place > 0);
        nullable(place.and_then(|place| arguments.get(place as usize)).copied())
    })
}

/// Replaces every `old` in the text with `new`.
#[scalar(example = "replace('banana', 'an', 'o') = 'booa'")]
fn replace<'a>(text: &'a str, old: &str, new: &str, arena: &'a Arena) -> Result<&'a str> {
    let (mut out, mut rest) = (StringWriter::new(arena), text);
    if old.is_empty() {
        out.reserve((text.len() + 1).saturating_mul(new.len()))?;
        for character in std::mem::take(&mut rest).chars() {
            out.push_str(new);
            out.push(character);
        }
        out.push_str(new);
        return Ok(out.finish().as_text());
    }
    while let Some(at) = find(rest.as_bytes(), old.as_bytes()) {
        out.reserve(rest.len() + new.len())?;
        out.push_str(&rest[..at]);
        out.push_str(new);
        rest = &rest[at + old.len()..];
    }
    if rest.len() == text.len() {
        return Ok(text);
    }
    out.push_str(rest);
    Ok(out.finish().as_text())
}

/// Replaces each character of `from` with the one at its place in `to`, or drops it if there is none.
#[scalar(example = "translate('abcdef', 'adc', '19') = '1b9ef'")]
fn translate(text: &str, from: &str, to: &str, out: &mut StringWriter) -> Result<()> {
    out.reserve(text.len())?;
    if from.is_ascii() && to.is_ascii() {
        const DROPPED: u8 = 0xff;
        let mut table: [u8; 256] = const { identity_table() };
        for (at, byte) in from.bytes().enumerate().rev() {
            table[usize::from(byte)] = to.as_bytes().get(at).copied().unwrap_or(DROPPED);
        }
        text.bytes()
            .map(|byte| table[usize::from(byte)])
            .filter(|&byte| byte != DROPPED)
            .for_each(|byte| out.put_byte(byte));
        return Ok(());
    }
    let translated = |old| from.chars().position(|known| known == old).map_or(Some(old), |at| to.chars().nth(at));
    text.chars().filter_map(translated).for_each(|new| out.push(new));
    Ok(())
}

const fn identity_table() -> [u8; 256] {
    let (mut table, mut at) = ([0; 256], 0);
    while at < table.len() {
        table[at] = at as u8;
        at += 1;
    }
    table
}

/// The fewest insertions, deletions and substitutions that turn one text into the other.
#[scalar(example = "levenshtein('kitten', 'sitting') = 3")]
fn levenshtein(left: &str, right: &str) -> i32 {
    let (short, long) = if left.len() <= right.len() { (left, right) } else { (right, left) };
    if short.is_empty() || short.len() > 64 || !short.is_ascii() || !long.is_ascii() {
        return strsim::levenshtein(short, long) as i32;
    }
    // Myers's method: a column of the table is two words, which mark where it rises and where it falls.
    let mut places = [0u64; 128];
    short.bytes().enumerate().for_each(|(at, byte)| places[usize::from(byte & 127)] |= 1 << at);
    let (mut rises, mut falls, mut distance, last) = (u64::MAX, 0u64, short.len() as i32, 1 << (short.len() - 1));
    for byte in long.bytes() {
        let equal = places[usize::from(byte & 127)] | falls;
        let same = ((equal & rises).wrapping_add(rises) ^ rises) | equal;
        let (up, down) = (falls | !(same | rises), rises & same);
        distance += i32::from(up & last != 0) - i32::from(down & last != 0);
        let (up, down) = (up << 1 | 1, down << 1);
        (rises, falls) = (down | !(same | up), up & same);
    }
    distance
}

/// The Soundex code of an English name. NULL if it has letters outside A to Z.
#[scalar(example = "soundex('Robert') = 'R163'")]
fn soundex(name: &str, out: &mut StringWriter) -> Option<()> {
    const CODES: &[u8; 26] = b"0123012-02245501262301-202";
    let (mut code, mut length, mut previous) = (*b"0000", 0, 0);
    for letter in name.chars().filter(|character| character.is_alphabetic()).map(|letter| letter.to_ascii_uppercase()) {
        let digit = *CODES.get(letter as usize - 'A' as usize)?;
        if length == 0 || (digit > b'0' && digit != previous) {
            code[length] = if length == 0 { letter as u8 } else { digit };
            length += 1;
        }
        // H and W do not part two letters with the same code, as a vowel does.
        if digit != b'-' {
            previous = digit;
        }
        if length == code.len() {
            break;
        }
    }
    out.put(if length == 0 { b"" } else { &code });
    Some(())
}

/// The text's sentences, each as its words. The rules are the same in every language.
#[scalar(takes = "text[, language][, country]", example = "sentences('Hi there! Bye.')[1] = array('Bye')")]
fn sentences(call: &mut Call) -> Result<Bound> {
    call.arity(1, 3)?;
    (0..call.count()).try_for_each(|at| call.text(at).map(drop))?;
    call.lenient(DataType::array(DataType::array(DataType::String)), |arguments, arena| {
        let (mut all, mut words) = (ArenaVec::new_in(arena), ArenaVec::new_in(arena));
        let mut rest = arguments[0].as_text();
        while !rest.is_empty() {
            let (word, after) = rest.split_at(word_length(rest));
            let (gap, after) = after.split_at(after.find(char::is_alphanumeric).unwrap_or(after.len()));
            words.extend((!word.is_empty()).then(|| Datum::text(word)));
            let has_stop = gap.rsplit_once('.').is_some_and(|(_, spaces)| spaces.contains(char::is_whitespace));
            if after.is_empty()
                || gap.contains(['!', '?', '。'])
                || (has_stop && !after.starts_with(char::is_lowercase))
            {
                all.push(Datum::list(std::mem::replace(&mut words, ArenaVec::new_in(arena)).into_bump_slice()));
            }
            rest = after;
        }
        Ok(arguments[0].non_null().map_or(Datum::NULL, |_| Datum::list(all.into_bump_slice())))
    })
}

/// A word may have one mark between two letters, as in `isn't`, or between two digits, as in `1,000`.
fn word_length(text: &str) -> usize {
    let mut previous = ' ';
    let ends = |&(at, character): &(usize, char)| {
        let (before, after) = (std::mem::replace(&mut previous, character), &text[at + character.len_utf8()..]);
        let joins_letters =
            "-_'\".".contains(character) && before.is_alphabetic() && after.starts_with(char::is_alphabetic);
        let joins_digits = "',\".".contains(character) && before.is_numeric() && after.starts_with(char::is_numeric);
        !(character.is_alphanumeric() || joins_letters || joins_digits)
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// The privileges whose flags are 1, in a string of flags with spaces between them.
#[scalar(example = "split_map_privs('1 0 0 1') = array('SELECT', 'DROP')")]
fn split_map_privs<'a>(flags: &str, arena: &'a Arena) -> Strings<'a> {
    const PRIVILEGES: [&str; 9] = ["SELECT", "UPDATE", "CREATE", "DROP", "ALTER", "INDEX", "LOCK", "READ", "WRITE"];
    let granted = flags.split(' ').zip(PRIVILEGES).filter(|(flag, _)| *flag == "1");
    Strings(ArenaVec::from_iter_in(granted.map(|(_, name)| Datum::text(name)), arena).into_bump_slice())
}

#[cfg(test)]
mod tests {
    #[test]
    fn levenshtein_agrees_with_the_full_table() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || -> String { (0..random.usize(..70)).map(|_| random.char('a'..='c')).collect() };
        for _ in 0..500 {
            let (left, right) = (word(), word());
            assert_eq!(super::levenshtein(&left, &right) as usize, strsim::levenshtein(&left, &right));
        }
    }
}
