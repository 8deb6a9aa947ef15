//! The grammar's keywords, and which of them cannot be names.

/// Sorted, in capitals. Some are phrases of several words, where one word of lookahead is too little for the grammar.
static KEYWORDS: &[&str] = include!(concat!(env!("OUT_DIR"), "/keywords.rs"));

/// Hive also reserves the names of types and some other words, which are unambiguous as names.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "ALL", "ALTER", "AND", "AS", "BETWEEN", "BOTH", "BY", "CASE", "CAST", "COLUMN", "CONSTRAINT", "CREATE", "CROSS",
    "CUBE", "DELETE", "DESCRIBE", "DISTINCT", "DIV", "DROP", "ELSE", "END", "EXCEPT", "EXISTS", "FALSE", "FETCH",
    "FOLLOWING", "FOR", "FROM", "FULL", "GROUP", "HAVING", "IN", "INNER", "INSERT", "INTERSECT", "INTO", "IS", "JOIN",
    "LATERAL", "LEADING", "LEFT", "LIKE", "MINUS", "NOT", "NULL", "OF", "ON", "OR", "ORDER", "OUTER", "OVER",
    "PARTITION", "PRECEDING", "QUALIFY", "REGEXP", "RIGHT", "RLIKE", "ROLLUP", "ROW", "ROWS", "SELECT", "SET", "TABLE",
    "TABLESAMPLE", "THEN", "TO", "TRAILING", "TRUE", "UNBOUNDED", "UNION", "UNIQUEJOIN", "UPDATE", "USING", "VALUES",
    "WHEN", "WHERE", "WINDOW", "WITH",
];

const LONGEST_WORD: usize = 20;

/// Calls `search` with the word in capitals, unless it is too long to be a keyword.
fn in_capitals<T>(word: &str, search: impl FnOnce(&str) -> T) -> Option<T> {
    let mut buffer = [0; LONGEST_WORD];
    let capitals = buffer.get_mut(..word.len())?;
    capitals.copy_from_slice(word.as_bytes());
    capitals.make_ascii_uppercase();
    Some(search(std::str::from_utf8(capitals).ok()?))
}

/// Whether the word must be quoted to serve as a name.
pub fn is_reserved(word: &str) -> bool {
    in_capitals(word, |word| RESERVED.binary_search(&word).is_ok()).unwrap_or(false)
}

/// Every keyword and key phrase, in capitals.
pub fn keywords() -> &'static [&'static str] {
    KEYWORDS
}

/// The longest keyword or phrase that the words start with: its number, and how many words it has.
pub(crate) fn longest_match<'a>(words: impl Iterator<Item = &'a str> + Clone) -> Option<(u16, usize)> {
    in_capitals(words.clone().next()?, |first| {
        // A space sorts before every letter, so a word's phrases come right after it.
        let start = KEYWORDS.partition_point(|keyword| *keyword < first);
        let starts_alike =
            |keyword: &str| keyword.strip_prefix(first).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        let candidates = (start..KEYWORDS.len()).take_while(|&index| starts_alike(KEYWORDS[index]));
        let matches = candidates.filter_map(|index| {
            let mut words = words.clone();
            let mut parts = KEYWORDS[index].split(' ');
            let length =
                parts.try_fold(0, |length, part| words.next()?.eq_ignore_ascii_case(part).then_some(length + 1));
            Some((index as u16, length?))
        });
        matches.last()
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reserved_words_are_sorted_keywords() {
        assert!(RESERVED.is_sorted());
        assert!(RESERVED.iter().all(|word| KEYWORDS.contains(word)));
        assert!(KEYWORDS.iter().flat_map(|keyword| keyword.split(' ')).all(|word| word.len() <= LONGEST_WORD));
    }
}
