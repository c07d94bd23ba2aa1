//! Turns a user's names into identifiers and literals. Whatever they hold, they stay text.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use deunicode::deunicode;

const MAX_BYTES: usize = 48;
/// The keywords of C, C++ and Rust, and the macros in lower case that common headers and compilers define.
const TAKEN: &str = "abstract alignas alignof and and_eq as asm async auto await become bitand bitor bool box break \
    case catch char char16_t char32_t char8_t class co_await co_return co_yield compl complex concept const \
    const_cast consteval constexpr constinit continue crate decltype default delete do double dyn dynamic_cast \
    else enum errno explicit export extern false final float fn for friend gen goto i386 if imaginary impl in \
    inline int let linux long loop macro match math_errhandling mod move mut mutable namespace new noexcept \
    noreturn not not_eq nullptr operator or or_eq override priv private protected pub public ref register \
    reinterpret_cast requires restrict return self short signed sizeof static static_assert static_cast stderr \
    stdin stdout struct super switch template this thread_local throw trait true try type typedef typeid \
    typename typeof typeof_unqual union unix unsafe unsigned unsized use using virtual void volatile wchar_t \
    where while xor xor_eq yield Self";

fn is_taken(word: &str) -> bool {
    TAKEN.split_ascii_whitespace().any(|taken| taken == word)
}

/// Refuses a name for a bundle that could not start its identifiers.
pub fn check(name: &str) -> Result<()> {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    ensure!(
        is_plain && name.len() <= MAX_BYTES,
        "a name is a lower-case letter and then up to {} of those, digits and `_`, as in my_policy",
        MAX_BYTES - 1
    );
    let is_ours = name.starts_with("fieldq") || ["agent_core", "board", "core", "std"].contains(&name);
    ensure!(!is_ours && !is_taken(name), "the name `{name}` is taken; choose another");
    Ok(())
}

/// A different identifier for each of `names`, in this `case`. One that is empty or starts with a digit gets the `stem`.
pub fn identifiers(names: &[String], stem: &str, case: impl Fn(&str) -> String) -> Vec<String> {
    let mut used = HashSet::new();
    let identifier = |(index, name): (usize, &String)| {
        // A sign would be lost as punctuation, and -6 V is not 6 V.
        let signed = name.strip_prefix(['-', '−']).map_or(name.clone(), |rest| format!("minus {rest}"));
        let mut plain = deunicode(&signed).replace(|letter: char| !letter.is_ascii_alphanumeric(), " ");
        plain.truncate(MAX_BYTES);
        let plain = match plain.trim() {
            "" => format!("{stem} {index}"),
            plain if plain.starts_with(|first: char| first.is_ascii_digit()) => format!("{stem} {plain}"),
            plain if is_taken(&case(plain)) => format!("{plain} {stem}"),
            plain => plain.into(),
        };
        let numbered = (2..).map(|count| case(&format!("{plain} {count}")));
        [case(&plain)]
            .into_iter()
            .chain(numbered)
            .find(|word| used.insert(word.clone()))
            .expect("one is free")
    };
    names.iter().enumerate().map(identifier).collect()
}

/// Text for a `//` comment. It has no line break, trigraph or control character, and no backslash to join the next line.
pub fn comment(text: &str) -> String {
    let is_harmless = |letter: char| letter.escape_debug().len() == 1 || "'\"".contains(letter);
    text.replace(|letter| !is_harmless(letter), " ").replace("??", "? ").trim().into()
}

/// A string literal in C.
pub fn c_text(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
