//! Java's syntax for regular expressions.

/// Rewrites Java's syntax as Rust's, and tells whether it has a possessive repeat.
pub fn translate(pattern: &str) -> (String, bool) {
    let (mut out, mut rest) = (String::new(), pattern);
    let (mut class_depth, mut is_possessive) = (0usize, false);
    let (mut after_repeat, mut after_set) = (false, false);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let (repeats, follows_set) = (std::mem::take(&mut after_repeat), std::mem::take(&mut after_set));
        match character {
            '\\' => {
                rest = translate_escape(rest, &mut out);
                after_set = out.ends_with(']');
            }
            '[' => {
                class_depth += 1;
                out.push('[');
                // A bracket that comes first is a member.
                if let Some((opening, after)) = ["]", "^]"].iter().find_map(|it| Some((it, rest.strip_prefix(it)?))) {
                    out += &opening.replace(']', r"\]");
                    rest = after;
                }
            }
            ']' if class_depth > 0 => {
                class_depth -= 1;
                out.push(']');
            }
            ':' | '~' if class_depth > 0 => push_literal(character, &mut out),
            '-' if class_depth > 0 && (follows_set || out.ends_with('-')) => push_literal('-', &mut out),
            '*' | '+' | '?' | '}' if class_depth == 0 => {
                is_possessive |= repeats && character == '+';
                after_repeat = true;
                out.push(character);
            }
            _ => out.push(character),
        }
    }
    (out, is_possessive)
}

fn push_literal(character: char, out: &mut String) {
    *out += &format!(r"\x{{{:x}}}", u32::from(character));
}

/// Translates the escape that `rest` starts with, and gives what follows it.
fn translate_escape<'p>(rest: &'p str, out: &mut String) -> &'p str {
    let Some(letter) = rest.chars().next() else {
        out.push('\\');
        return rest;
    };
    let rest = &rest[letter.len_utf8()..];
    let mut set = |members: &str| *out += &format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" });
    match letter {
        'd' | 'D' => set("0-9"),
        'w' | 'W' => set("0-9A-Za-z_"),
        's' | 'S' => set(r"\x20\t-\r"),
        'h' | 'H' => set(r"\t\p{Zs}"),
        'v' | 'V' => set(r"\n-\r\x{85}\x{2028}\x{2029}"),
        'p' | 'P' if rest.starts_with('{') => {
            let (name, after) = rest[1..].split_once('}').unwrap_or((rest, ""));
            set(&property(name));
            return after;
        }
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|character| push_literal(character, out));
            return after;
        }
        '0' => {
            let length = rest.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
            push_literal(u32::from_str_radix(&rest[..length], 8).ok().and_then(char::from_u32).unwrap_or('\0'), out);
            return &rest[length..];
        }
        'c' if rest.starts_with(|next: char| next.is_ascii()) => {
            push_literal(char::from(rest.as_bytes()[0] ^ 64), out);
            return &rest[1..];
        }
        'e' => push_literal('\x1b', out),
        'R' => *out += r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])",
        'Z' => *out += r"(?=\r?\n?\z)",
        _ if letter.is_ascii_alphanumeric() => out.extend(['\\', letter]),
        _ => push_literal(letter, out),
    }
    rest
}

/// The members of `\p{name}`.
fn property(name: &str) -> String {
    match name {
        "Lower" | "Upper" | "ASCII" | "Alpha" | "Digit" | "Alnum" | "Punct" | "Graph" | "Print" | "Blank" | "Cntrl"
        | "XDigit" | "Space" => format!("[:{}:]", name.to_lowercase()),
        _ => format!(r"\p{{{}}}", ["Is", "In", "java"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name)),
    }
}
